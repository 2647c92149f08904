"""The public built-in types. Importing this module registers them, as the standalone service does."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, cast

from django.core.mail import EmailMultiAlternatives
from pydantic import BeforeValidator, ConfigDict, Field, HttpUrl, ValidationError, validate_call

from taskhub import clock, conf
from taskhub.builtin import activity, mail, reports, webhooks
from taskhub.builtin.headers import Addresses, Recipients, Subject
from taskhub.builtin.tables import Table
from taskhub.celery import types
from taskhub.celery.context import current
from taskhub.celery.decorator import TaskFunction, task
from taskhub.celery.submissions import Moment
from taskhub.celery.validation import invalid
from taskhub.errors import InvalidInput, PermanentError
from taskhub.store import feed

P = ParamSpec("P")
R = TypeVar("R")

Title = Annotated[str, Field(max_length=200)]
Format = Annotated[Literal["csv", "xlsx", "html"], BeforeValidator(lambda given: str(given).strip().lower())]

conf.check()  # the mail settings are declared only now


def _checked(function: Callable[P, R]) -> Callable[P, R]:
    """Apply the annotations when it runs too, since `.delay()` does not check them as a submission does."""
    validated, bind = validate_call(config=ConfigDict(allow_inf_nan=False))(function), signature(function).bind

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        call: Callable[..., R] = validated
        try:
            return call(**bind(*args, **kwargs).arguments)
        except ValidationError as error:
            raise PermanentError(str(invalid(error, lambda _: ()))) from None

    return run


def _built_in(function: Callable[P, R]) -> TaskFunction[P, R]:
    """A public type named after the function, unless the deployment already has its own of that name."""
    for app in types.apps:
        if function.__name__ in app.tasks:
            return cast(TaskFunction[P, R], app.tasks[function.__name__])
    return task(name=function.__name__, public=True)(_checked(function))


@_built_in
def email(
    to: Recipients,
    subject: Subject = "",
    body: str = "",
    html: str | None = None,
    cc: Addresses = None,
    bcc: Addresses = None,
    replyTo: Addresses = None,
) -> dict[str, Any]:
    """Send an email with a text body, an HTML body or both."""
    message = EmailMultiAlternatives(subject, body, to=to, cc=cc, bcc=bcc, reply_to=replyTo)
    if html:
        message.attach_alternative(html, "text/html")
    return mail.send(message)


@_built_in
def report(
    title: Title = "Report",
    rows: list[reports.Row] | None = None,
    format: Format = "csv",
    columns: Annotated[list[str], Field(max_length=reports.MOST_COLUMNS)] | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> dict[str, Any]:
    """Store a CSV, XLSX or HTML file of the rows given, or else of the tenant's own tasks."""
    if rows is None:
        table = Table(title, activity.COLUMNS, activity.rows(current().tenant, since, until))
        return reports.store(reports.narrowed(table, columns) if columns else table, format)
    if since or until:
        raise PermanentError("`since` and `until` choose among the tenant's tasks, so they cannot go with `rows`.")
    return reports.store(reports.of_rows(title, rows, columns), format)


@_built_in
def notification(message: str, url: HttpUrl | None = None, title: Title = "", data: Any = None) -> dict[str, Any]:
    """Send a signed POST to a URL or, with no URL, add an entry to the tenant's feed."""
    me, content = current(), {"title": title, "message": message, "data": data}
    if url:
        return webhooks.deliver(url, webhooks.event("notification", clock.utcnow(), content))
    try:
        feed.add(me.tenant, me.id, content)
    except InvalidInput as error:
        raise PermanentError(str(error)) from None
    return {"delivered": "feed"}
