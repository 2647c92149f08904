"""A backend for Django's tasks framework. Each of its tasks is a task type, named by the function's dotted path."""

from taskhub.django_tasks.backend import Backend

__all__ = ["Backend"]
