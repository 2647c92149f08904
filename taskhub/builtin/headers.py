"""Argument types for what goes into mail headers. None lets a value start a header of its own."""

import re
from email.headerregistry import Address, HeaderRegistry
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.encoding import punycode
from pydantic import AfterValidator, BeforeValidator, Field

MOST_ADDRESSES = 100

# The parser is slow, and its time grows faster than its input.
_LONGEST_ENTRY = 2000
_LONGEST_LIST = 10_000
_BREAK_OR_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")
_HEADERS = HeaderRegistry()


def _one_line(text: str) -> str:
    if _BREAK_OR_CONTROL.search(text := text.strip()):
        raise ValueError("It must be one line, with no control characters")
    return text


def mailboxes(text: str) -> list[Address]:
    """The addresses in `ann@example.com, Bo <bo@example.com>`. Raises ValueError unless all of it is addresses."""
    if len(text := _one_line(text).strip(",; \ufeff")) > _LONGEST_ENTRY:
        raise ValueError(f"It is longer than {_LONGEST_ENTRY:,} characters. Send a list of addresses")
    problem = ValueError(f'{text[:100]!r} is not written like: ann@example.com, "Doe, Bo" <bo@example.com>')
    try:
        header: Any = _HEADERS("to", text)
    except Exception:  # on malformed input the parser raises errors of many kinds
        raise problem from None
    # `J. Doe <j@example.com>` is obsolete syntax, and is what people write.
    if any(type(defect).__name__ != "ObsoleteHeaderDefect" for defect in header.defects):
        raise problem
    for address in header.addresses:
        # Encoded words were decoded by now; any that remain would be decoded again further on.
        if "=?" in address.display_name + address.username or _BREAK_OR_CONTROL.search(address.display_name):
            raise problem
        try:
            validate_email(address.addr_spec)
            punycode(address.domain)
        except (ValidationError, UnicodeError):
            raise problem from None
    return list(header.addresses)


def _addresses(given: Any) -> list[str]:
    entries = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, str) for entry in entries):
        raise ValueError("It must be an email address, or a list of them")
    if sum(map(len, entries)) > _LONGEST_LIST:
        raise ValueError(f"It is longer than {_LONGEST_LIST:,} characters")
    found = [str(address) for entry in entries[:MOST_ADDRESSES] for address in mailboxes(entry)]
    if max(len(entries), len(found)) > MOST_ADDRESSES:
        raise ValueError(f"It has more than {MOST_ADDRESSES} addresses")
    return found


def _some_addresses(given: Any) -> list[str]:
    if not (found := _addresses(given)):
        raise ValueError("It needs at least one email address")
    return found


Subject = Annotated[str, Field(max_length=900), AfterValidator(_one_line)]
Recipients = Annotated[list[str], BeforeValidator(_some_addresses, json_schema_input_type=str | list[str])]
Addresses = Annotated[list[str] | None, BeforeValidator(_addresses, json_schema_input_type=str | list[str] | None)]
