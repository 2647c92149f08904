"""Input that comes both as keyword arguments from Python and as camelCase JSON."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError
from pydantic.alias_generators import to_camel

from taskhub.celery.submissions import Number
from taskhub.celery.validation import invalid
from taskhub.errors import InvalidInput


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("It holds a control character")
    return text


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255), AfterValidator(_printable)
]
Lower = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Limit = Annotated[int, Field(ge=1, le=2**31 - 1), Number]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, validate_by_name=True, allow_inf_nan=False)

    @classmethod
    def of(cls, data: Any) -> Self:
        if not isinstance(data, dict):
            raise InvalidInput.of("body", "It must be a JSON object.")
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise invalid(error, lambda _: map(to_camel, cls.model_fields)) from None
