"""The standalone settings, cut off from the developer's own environment."""

import atexit
import os
import shutil
import tempfile
from contextlib import chdir

for name in [name for name in os.environ if name.startswith("TASKHUB_")]:
    del os.environ[name]
os.environ["TASKHUB_HOME"] = tempfile.mkdtemp(prefix="taskhub-tests-")
os.environ["TASKHUB_MODULES"] = "tasks,tests.task_types"
os.environ["TASKHUB_SECRET_KEY"] = "a key for tests, shared with the processes that they start"
atexit.register(shutil.rmtree, os.environ["TASKHUB_HOME"], ignore_errors=True)

with chdir(os.environ["TASKHUB_HOME"]):  # where there is no .env
    from taskhub.standalone.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", "django.contrib.auth.hashers.PBKDF2PasswordHasher"]
