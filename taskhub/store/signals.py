"""Hooks for whatever must follow from a change. Each is sent inside the transaction that makes the change."""

from django.dispatch import Signal

# `tasks`: NewTasks with `depends_on`, just inserted.
depending = Signal()

# `tasks`: Task rows, as they now are, that became dead, cancelled or expired; or succeeded, if they are `watched`.
finished = Signal()

# `tasks`: Task rows, as they now are, that were brought back after finishing.
replayed = Signal()

# `task_ids`: tasks that are being deleted.
deleted = Signal()

# `rows`: tally.Changed, one for each task that changed since the last tally. Sent in the dispatcher.
tallied = Signal()
