"""Column types that behave alike on every database, and the base of every model."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from django.core.exceptions import ValidationError
from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from taskhub import clock, conf
from taskhub.errors import InvalidInput
from taskhub.rates import Rate

_Model = TypeVar("_Model", bound=models.Model)

# MySQL's default collations ignore case and accents, and a host's default character set may not hold emoji.
_EXACT = {"mysql": "utf8mb4_bin", "postgresql": "C"}

if TYPE_CHECKING:  # to code that uses them, they are the fields that they extend
    from django.db.models import CharField as NameField
    from django.db.models import DateTimeField as MomentField
    from django.db.models import TextField as UnicodeField
else:

    class _Exact:
        def db_parameters(self, connection: BaseDatabaseWrapper) -> dict[str, Any]:
            return {**super().db_parameters(connection), "collation": _EXACT.get(connection.vendor)}

    class NameField(_Exact, models.CharField):
        """A short string that is compared exactly."""

    class UnicodeField(_Exact, models.TextField):
        """Text of any length, in any script."""

    class MomentField(models.DateTimeField):
        """An aware datetime kept as microseconds since 1970, so that no time zone setting of a host can shift it."""

        def get_internal_type(self) -> str:
            return "BigIntegerField"

        def from_db_value(self, value: int | None, *_: Any) -> datetime | None:
            return None if value is None else clock.to_datetime(value)

        def get_db_prep_value(self, value: Any, connection: BaseDatabaseWrapper, prepared: bool = False) -> Any:
            return clock.to_micros(value) if isinstance(value, datetime) else value

        def get_prep_value(self, value: Any) -> Any:
            return self.to_python(value)


__all__ = ["Model", "MomentField", "NameField", "UnicodeField", "validate_rate"]


def validate_rate(text: str) -> None:
    try:
        Rate.parse(text)
    except InvalidInput as error:
        raise ValidationError(str(error)) from None


class Manager(models.Manager[_Model]):
    def get_queryset(self) -> models.QuerySet[_Model]:
        return super().get_queryset().using(self._db or conf.settings().database)


class Model(models.Model):
    """A model that lives in the database named by TASKHUB_DATABASE."""

    objects: ClassVar[Manager[Self]] = Manager()

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        kwargs["using"] = kwargs.get("using") or conf.settings().database
        super().save(*args, **kwargs)
