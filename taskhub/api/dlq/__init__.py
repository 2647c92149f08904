"""The dead-letter queue over HTTP."""

from taskhub.api.base import route
from taskhub.api.dlq import jobs, letters, policies

urlpatterns = [
    route("api/dlq", letters.Letters, "dlq"),
    route("api/dlq/groups", letters.Groups, "dlq-groups"),
    route("api/dlq/export", letters.Export, "dlq-export"),
    route("api/dlq/replay", jobs.Replay, "dlq-replay"),
    route("api/dlq/purge", jobs.Purge, "dlq-purge"),
    route("api/dlq/jobs", jobs.Jobs, "dlq-jobs"),
    route("api/dlq/jobs/<str:id>", jobs.OneJob, "dlq-job"),
    route("api/dlq/jobs/<str:id>/cancel", jobs.Cancel, "dlq-job-cancel"),
    route("api/dlq/policies", policies.Policies, "dlq-policies"),
    route("api/dlq/<str:id>/replay", letters.Edit, "dlq-edit"),
]
