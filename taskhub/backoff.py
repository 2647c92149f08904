"""How long a failed task waits before its next attempt."""

import math
import random

from pydantic import BaseModel, ConfigDict, Field

LONGEST_WAIT = 365 * 86400


class Backoff(BaseModel):
    """Waits of `initial` seconds, growing by `multiplier` up to `max`, each varied by the fraction `jitter`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    initial: float = Field(default=1, ge=0, le=LONGEST_WAIT)
    multiplier: float = Field(default=2, ge=1, le=100)
    max: float | None = Field(default=None, ge=0, le=LONGEST_WAIT, description="Default: 600, or `initial` if longer.")
    jitter: float = Field(default=0.1, ge=0, le=1)

    def wait(self, retries: int) -> float:
        """Seconds to wait when `retries` retries have already been made."""
        longest = max(600, self.initial) if self.max is None else self.max
        growth = math.exp(min(retries * math.log(self.multiplier), 50))
        return min(self.initial * growth, longest) * random.uniform(1 - self.jitter, 1 + self.jitter)
