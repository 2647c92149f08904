"""How a command ends."""

from enum import IntEnum

import click

from taskhub.cli.output import plain


class Exit(IntEnum):
    OK = 0
    FAILED = 1  # a task, a check or a process
    REFUSED = 2  # bad usage or input; click's own code for it
    NOT_FOUND = 3
    CONFLICT = 4
    FORBIDDEN = 5
    UNAVAILABLE = 6  # worth trying again
    UNFINISHED = 7
    MISCONFIGURED = 8
    INTERRUPTED = 130


class Failure(click.ClickException):
    """Ends the command with one line on standard error."""

    def __init__(self, message: str, code: Exit = Exit.FAILED) -> None:
        super().__init__(plain(" ".join(message.split())))
        self.exit_code = code  # type: ignore[misc]
