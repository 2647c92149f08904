"""Clears away what tasks left behind: the files of deleted tasks, and old feed entries."""

from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.upkeep import Duty
from taskhub.store import feed, files

_FILES = 20  # each may be a request to a remote storage, and the other duties wait meanwhile
_ENTRIES = 500


def remove_files(_: Leadership) -> bool:
    return files.remove_discarded(_FILES) == _FILES


def forget_feed(_: Leadership) -> bool:
    return feed.forget_old(_ENTRIES) == _ENTRIES


DUTIES = [Duty(remove_files, 5), Duty(forget_feed, 60)]
