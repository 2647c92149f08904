"""Operators' pauses and limits on queues and task types. The dispatcher reads them through `limits`."""

from typing import Any

from django.core.exceptions import ValidationError

from taskhub.errors import InvalidInput
from taskhub.models import Control


def change(kind: str, name: str, **values: Any) -> None:
    """Set `paused`, `concurrency` or `start_rate`, leaving the others as they are."""
    try:
        Control(kind=kind, name=name, **values).clean_fields()
    except ValidationError as error:
        raise InvalidInput.of_fields(error.message_dict) from None
    Control.objects.bulk_create([Control(kind=kind, name=name)], ignore_conflicts=True)
    # Saved, and not updated in bulk, since `limits` learns of a change through post_save.
    control = Control.objects.get(kind=kind, name=name)
    Control(id=control.id, **values).save(update_fields=list(values))


def of_kind(kind: str) -> dict[str, Control]:
    return {control.name: control for control in Control.objects.filter(kind=kind)}
