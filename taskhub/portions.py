"""Cutting a batch by its bytes, since a hundred payloads may be a few kilobytes or a hundred megabytes."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

PORTION_BYTES = 4 * 1024 * 1024


def portions(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """The items in their order, in lists of at most PORTION_BYTES. A larger item goes alone."""
    portion: list[T] = []
    size = 0
    for item in items:
        size += (own := size_of(item))
        if portion and size > PORTION_BYTES:
            yield portion
            portion, size = [], own
        portion.append(item)
    if portion:
        yield portion
