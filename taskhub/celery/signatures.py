"""Reading a canvas: which tasks it holds, and in what order they run."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

_MEMBERSHIP = ("chord", "group_id", "group_index")


class Leaf(NamedTuple):
    """One task of a canvas."""

    id: str | None
    type: str
    depth: int
    chord: Mapping[str, Any] | None  # the body of the chord that waits for it
    group: str | None
    position: int


def leaves(chain: Iterable[Mapping[str, Any]] | None, depth: int = 0) -> Iterator[Leaf]:
    """The tasks of a message's `chain`, which lists the last step first."""
    return _in_turn(list(chain or ())[::-1], depth, {})


def _in_turn(signatures: list[Mapping[str, Any]], depth: int, membership: dict[str, Any]) -> Iterator[Leaf]:
    for number, signature in enumerate(signatures, 1):
        found = list(_of(signature, depth, membership if number == len(signatures) else {}))
        depth = max((leaf.depth + 1 for leaf in found), default=depth)
        yield from found


def _of(signature: Mapping[str, Any], depth: int, inherited: dict[str, Any]) -> Iterator[Leaf]:
    options, parts, form = signature["options"], signature["kwargs"], signature.get("subtask_type")
    membership = {**inherited, **{name: options[name] for name in _MEMBERSHIP if options.get(name) is not None}}
    if options.get("chain"):
        alone = {**signature, "options": {**options, "chain": None}}
        yield from _in_turn([alone, *options["chain"][::-1]], depth, inherited)
    elif form == "chain":
        yield from _in_turn(list(parts["tasks"]), depth, membership)
    elif form == "group":
        for member in parts["tasks"]:
            yield from _of(member, depth, membership)
    elif form == "chord":
        header = parts["header"]
        if not isinstance(header, Mapping):
            header = {"subtask_type": "group", "kwargs": {"tasks": header}, "options": {}}
        yield from _in_turn([header, *filter(None, [parts["body"]])], depth, membership)
    else:
        chord, group, position = map(membership.get, _MEMBERSHIP)
        yield Leaf(options.get("task_id"), signature["task"], depth, chord, group, position or 0)
