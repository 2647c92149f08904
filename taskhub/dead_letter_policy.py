"""What happens to a dead task that nobody attends to."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from taskhub.timetable import Seconds

MOST_ROUNDS = 100


class DeadLetterPolicy(BaseModel):
    """Keep it; `expire` (delete) it `after` a time; or `replay` it after a time, at most `rounds` times."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    action: Literal["keep", "expire", "replay"]
    after: Seconds | None = Field(default=None, description="Seconds since its death, or a span such as 10m.")
    rounds: int = Field(default=3, ge=1, le=MOST_ROUNDS)

    @model_validator(mode="after")
    def _timed(self) -> Self:
        if (self.after is None) != (self.action == "keep"):
            raise ValueError("The actions expire and replay need `after`, and keep takes none")
        return self
