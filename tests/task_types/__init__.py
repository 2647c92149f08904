"""Task types for tests. Every module here is loaded, by the tests and by the processes that they start."""

import pkgutil
from importlib import import_module

for module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
