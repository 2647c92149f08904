"""This deployment's own task types. Add a module here and import it below."""

from tasks.samples import add, demo, fibonacci, file_write, reverse, sleep, word_count

__all__ = ["add", "demo", "fibonacci", "file_write", "reverse", "sleep", "word_count"]
