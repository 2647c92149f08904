"""The dashboard's pages, their files, and the stream that keeps them current."""

from taskhub.api import stream
from taskhub.api.base import route
from taskhub.dashboard import assets, views

_PAGES = ("tasks", "dead", "schedules", "limits", "submit")

urlpatterns = [
    route("", views.page, "dashboard"),
    *(route(name, views.page, f"dashboard-{name}") for name in _PAGES),
    route("tasks/<path:task_id>", views.page, "dashboard-task"),
    route("assets/<version>/<path:name>", assets.serve, "dashboard-asset"),
    *stream.urlpatterns,
]
