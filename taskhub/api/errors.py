"""Every refusal and failure, in one shape."""

import logging
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core import exceptions as django
from django.http import Http404, HttpResponse
from rest_framework.exceptions import APIException, AuthenticationFailed, NotAuthenticated

from taskhub import clock
from taskhub.api import formats
from taskhub.errors import IdempotencyConflict, InvalidInput, TaskhubError, TooLarge
from taskhub.store import db, windows

log = logging.getLogger(__name__)

TRY_AGAIN = "Try again; a submit is safe to repeat if it has an idempotency key."


class Refusal(TaskhubError):
    """Raise one in a view. `more` adds fields to the answer."""

    status = 400
    code = "bad_request"

    def __init__(self, message: str, code: str | None = None, **more: Any) -> None:
        super().__init__(message)
        self.code, self.more = code or self.code, more

    def body(self) -> dict[str, Any]:
        return {
            "timestamp": clock.utcnow(),
            "status": self.status,
            "code": self.code,
            "error": HTTPStatus(self.status).phrase,
            "message": str(self),
            **({"fields": {}} if self.status == 400 else {}),
            **self.more,
        }

    def headers(self) -> dict[str, str]:
        if "retryAfterSeconds" in self.more:
            return {"Retry-After": str(self.more["retryAfterSeconds"])}
        return {"WWW-Authenticate": "Bearer"} if self.status == 401 else {}

    def response(self) -> HttpResponse:
        """For use outside DRF's views."""
        return HttpResponse(formats.dump(self.body()), formats.JSON, self.status, headers=self.headers())


class Unauthenticated(Refusal):
    status, code = 401, "unauthenticated"


class Forbidden(Refusal):
    status, code = 403, "forbidden"


class NotFound(Refusal):
    status, code = 404, "not_found"


class Conflict(Refusal):
    status, code = 409, "conflict"


class LengthRequired(Refusal):
    status, code = 411, "length_required"


class Oversized(Refusal):
    status, code = 413, "too_large"

    @classmethod
    def request(cls, limit: int | None) -> "Oversized":
        return cls(f"The request's body is over the limit of {limit:,} bytes.")


class Limited(Refusal):
    """Give it `retryAfterSeconds`."""

    status, code = 429, "rate_limited"


class Failed(Refusal):
    status, code = 500, "internal_error"


class Unavailable(Refusal):
    status, code = 503, "unavailable"

    def __init__(self, message: str, code: str | None = None, **more: Any) -> None:
        super().__init__(message, code, **{"retryAfterSeconds": 2, **more})


def refusal(error: BaseException | None) -> Refusal:
    """What to tell the caller about an exception."""
    match error:
        case Refusal():
            return error
        case TooLarge():
            return Oversized(str(error), fields=error.fields)
        case InvalidInput():
            return Refusal(str(error), "invalid_input", fields=error.fields)
        case IdempotencyConflict():
            return Conflict(str(error), "idempotency_conflict", taskId=error.task_id)
        case windows.RedisUnavailable():
            log.warning("Redis is unavailable: %s", error)
            return Unavailable("Redis, which counts the rate limits, is unavailable.")
        case TaskhubError():
            return Conflict(str(error))
        case Http404():
            return NotFound("There is nothing at this address.")
        case django.PermissionDenied():
            return Forbidden(str(error) or "You may not do this.")
        case django.RequestDataTooBig():
            return Oversized.request(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        case django.DisallowedHost():
            return Refusal("This service does not answer to that host name. Add it to TASKHUB_ALLOWED_HOSTS.")
        case django.SuspiciousOperation() | django.BadRequest():
            return Refusal("The request is malformed.")
        case NotAuthenticated() | AuthenticationFailed():
            return Unauthenticated(str(error))
        case APIException():
            converted = Refusal(str(error), error.default_code)
            converted.status = error.status_code
            return converted
    if isinstance(error, db.UNAVAILABLE):
        log.warning("The database is unavailable: %s", error)
        return Unavailable(f"The database is unavailable. {TRY_AGAIN}")
    return Failed("Something went wrong in the server. Its log has the cause.")
