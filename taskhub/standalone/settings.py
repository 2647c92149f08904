"""Django settings of the standalone service, from the environment or a `.env` file in the current folder."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import environ

env = environ.Env()
if Path(".env").is_file():
    env.read_env(".env", encoding="utf-8-sig")

TASKHUB_HOME = Path(os.environ.get("TASKHUB_HOME") or ".taskhub").resolve()
TASKHUB_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
TASKHUB_BROKER_URL = os.environ.get("TASKHUB_BROKER_URL", "")
TASKHUB_MODULES = [name.strip() for name in os.environ.get("TASKHUB_MODULES", "").split(",") if name.strip()]


def _generated_secret() -> str:
    path = TASKHUB_HOME / "secret_key"
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}")
        draft.touch(mode=0o600)
        draft.write_text(secrets.token_urlsafe(48))
        with suppress(FileExistsError):
            os.link(draft, path)  # of processes that start together, the first wins
        draft.unlink()
    return path.read_text()


SECRET_KEY = os.environ.get("TASKHUB_SECRET_KEY") or _generated_secret()

_database: dict[str, Any] = (
    env.db_url_config(os.environ["TASKHUB_DATABASE_URL"])
    if os.environ.get("TASKHUB_DATABASE_URL")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": str(TASKHUB_HOME / "taskhub.sqlite3")}
)
# Every wait has a deadline, so that a frozen server cannot hold a process for ever.
DATABASE_OPTIONS: dict[str, dict[str, Any]] = {
    "sqlite3": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    },
    "mysql": {"charset": "utf8mb4", "connect_timeout": 5, "read_timeout": 120, "write_timeout": 60},
    "postgresql": {"connect_timeout": 5, "tcp_user_timeout": 60_000, "keepalives_idle": 30},
}
_database["OPTIONS"] = {**DATABASE_OPTIONS[_database["ENGINE"].rpartition(".")[2]], **_database.get("OPTIONS", {})}
DATABASES = {"default": {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True, **_database}}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "taskhub",
    "taskhub.standalone",
]

USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False

TASKHUB_LOG_LEVEL = (os.environ.get("TASKHUB_LOG_LEVEL") or "INFO").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"task": {"()": "taskhub.celery.logs.TaskFilter"}},
    "formatters": {"text": {"format": "%(asctime)s %(levelname)s %(name)s%(taskhub_text)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "text", "filters": ["task"]}},
    "root": {"handlers": ["console"], "level": TASKHUB_LOG_LEVEL},
    "loggers": {"celery.task": {"handlers": ["console"], "propagate": False}},
}
