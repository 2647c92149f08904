"""The settings of the HTTP API."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, IPvAnyNetwork, TypeAdapter

from taskhub.conf import MIB, Names, Section
from taskhub.rates import Rate


def _rate(value: Any) -> Any:
    if isinstance(value, str):
        return None if value.strip().lower() == "off" else Rate.parse(value)
    return value


Limit = Annotated[Rate | None, BeforeValidator(_rate)]
Networks = Annotated[tuple[IPvAnyNetwork, ...], BeforeValidator(TypeAdapter(Names).validate_python)]


class Http(Section):
    max_request_bytes: int = Field(default=16 * MIB, ge=1024)
    max_bulk_tasks: int = Field(default=1000, ge=1)
    ip_rate: Limit = Rate(6000, 60)
    failed_login_rate: Limit = Rate(10, 300)
    bad_key_rate: Limit = Rate(60, 60)
    trusted_proxies: Networks = ()
    request_seconds: float = Field(default=35, gt=0)
    web_threads: int = Field(default=8, ge=1)
