"""Messages over HTTP."""

from taskhub.api.base import route
from taskhub.api.messages import kept, sending, wiring

urlpatterns = [
    route("api/messages", sending.Messages, "messages"),
    route("api/messages/kept", kept.Kept, "kept-messages"),
    route("api/messages/kept/retry", kept.Retry, "kept-messages-retry"),
    route("api/messages/kept/purge", kept.Purge, "kept-messages-purge"),
    route("api/messages/kept/<int:id>", kept.OneKept, "kept-message"),
    route("api/messages/subscriptions", wiring.Subscriptions, "subscriptions"),
    route("api/messages/subscriptions/<int:id>", wiring.OneSubscription, "subscription"),
    route("api/messages/grants", wiring.Grants, "grants"),
]
