"""The API and the dashboard. Mount them under any prefix: `path("taskhub/", include("taskhub.urls"))`."""

from taskhub import conf
from taskhub.api import (
    catalog,
    charts,
    dlq,
    docs,
    files,
    health,
    keys,
    login,
    messages,
    metrics,
    notifications,
    results,
    schedules,
    tasks,
    tenants,
    workflows,
)
from taskhub.dashboard import urls as dashboard

app_name = "taskhub"

_PARTS = (
    tasks,
    results,
    catalog,
    tenants,
    keys,
    health,
    workflows,
    files,
    notifications,
    dlq,
    schedules,
    messages,
    charts,
    metrics,
    docs,
    login,
    dashboard,
)
urlpatterns = [pattern for part in _PARTS for pattern in part.urlpatterns]

conf.check()  # the sections that these modules declare
