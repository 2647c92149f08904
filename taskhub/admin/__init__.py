"""Django admin. It shows every tenant, to staff who have the models' permissions."""

from taskhub.admin import cluster, keys, schedules, tasks, tenants  # noqa: F401
