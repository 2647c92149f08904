"""One name, one function. Of two tasks with the same name, Celery may keep a different one in each process."""

import inspect
import os
from collections.abc import Callable
from typing import Any, NamedTuple


class _Definition(NamedTuple):
    file: str
    line: int
    spec: object  # a new one each time that the module is imported or reloaded

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


_definitions: dict[str, _Definition] = {}


def reserve(name: str, function: Callable[..., Any]) -> None:
    """Raise if another function has this name. Running the same file again is no clash, even after an edit."""
    function = inspect.unwrap(function)
    module = getattr(function, "__globals__", {})
    if "__file__" not in module:  # typed at a prompt, where defining it again is how one edits it
        return
    new = _Definition(os.path.realpath(module["__file__"]), function.__code__.co_firstlineno, module.get("__spec__"))
    old = _definitions.get(name, new)
    if old.file != new.file or (old.spec is new.spec and old.line != new.line):
        raise TypeError(f"Two task types are named {name!r}: at {old}, and at {new}. Give each its own name.")
    _definitions[name] = new
