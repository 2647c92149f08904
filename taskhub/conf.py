"""Settings. A field `lease_seconds` is read from the Django setting or environment variable TASKHUB_LEASE_SECONDS."""

import os
from functools import cache
from typing import Annotated, Any, Self

from django.conf import settings as django_settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

MIB = 1024 * 1024


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_split)]


class Section(BaseModel):
    """A group of settings. Each part of taskhub declares its own beside the code that reads them."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @classmethod
    @cache
    def get(cls) -> Self:
        names = {field: f"TASKHUB_{field.upper()}" for field in cls.model_fields}
        given = {field: getattr(django_settings, name, os.environ.get(name)) for field, name in names.items()}
        try:
            return cls.model_validate({field: value for field, value in given.items() if value not in (None, "")})
        except ValidationError as error:
            problems = (f"{names[str(e['loc'][0])]}={e['input']!r}: {e['msg']}" for e in error.errors())
            raise ImproperlyConfigured("; ".join(problems)) from None


class Engine(Section):
    database: str = "default"
    lease_seconds: float = Field(default=30, ge=1)
    max_retries: int = Field(default=3, ge=0)
    timeout_seconds: float = Field(default=3600, gt=0)
    kill_grace_seconds: float = Field(default=10, ge=0)
    bundle_seconds: float = Field(default=0.05, ge=0, le=1)
    retention_days: float = Field(default=30, gt=0)
    dead_queue_length: int = Field(default=10_000, ge=1)
    queues: Names = ()

    max_payload_bytes: int = Field(default=MIB, ge=2)
    max_result_bytes: int = Field(default=MIB, ge=4)
    max_log_bytes: int = Field(default=64 * 1024, ge=0)
    max_nesting: int = Field(default=64, ge=1, le=190)
    max_key_length: int = Field(default=255, ge=1)
    max_retries_allowed: int = Field(default=100, ge=0)

    @property
    def longest_bundle_seconds(self) -> float:
        return 6 * self.bundle_seconds

    @property
    def leader_lease_seconds(self) -> float:
        """Shorter than a worker's lease: a needless takeover costs little, while a needless rescue reruns work."""
        return min(6, max(2, self.lease_seconds / 5))


def settings() -> Engine:
    return Engine.get()


def check() -> None:
    """Read every section that has been imported, so that a bad value stops the process at its start."""
    for section in Section.__subclasses__():
        section.get()


@receiver(setting_changed)
def _forget(**_: Any) -> None:
    Section.get.cache_clear()
