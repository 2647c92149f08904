"""Django settings of the standalone service, from the environment or a `.env` file in the current folder."""

import logging
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from taskhub.standalone import logs, read_env

read_env()

TASKHUB_HOME = Path(os.environ.get("TASKHUB_HOME") or ".taskhub").resolve()
try:
    if not TASKHUB_HOME.is_dir():  # one that is there already may hold other files
        TASKHUB_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
        (TASKHUB_HOME / ".gitignore").write_text("*\n")
except OSError as error:
    raise ImproperlyConfigured(f"{TASKHUB_HOME} cannot be made: {error.strerror}. Set TASKHUB_HOME.") from None
TASKHUB_BROKER_URL = os.environ.get("TASKHUB_BROKER_URL", "").strip()
if TASKHUB_BROKER_URL and TASKHUB_BROKER_URL.partition("://")[0] not in ("amqp", "amqps", "pyamqp", "redis", "rediss"):
    raise ImproperlyConfigured("TASKHUB_BROKER_URL must look like amqp://user:password@host:5672/vhost, or redis://…")


def _listed(name: str) -> list[str]:
    return [item.strip() for item in os.environ.get(name, "").split(",") if item.strip()]


TASKHUB_MODULES = _listed("TASKHUB_MODULES")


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


def _database_from(url: str) -> dict[str, Any]:
    if not url:
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": str(TASKHUB_HOME / "taskhub.sqlite3")}
    with suppress(ValueError):
        if url.partition("://")[0].lower() in ("mysql", "postgres", "postgresql", "sqlite"):
            config: dict[str, Any] = environ.Env.db_url_config(url)
            if config.get("NAME"):
                return config
    raise ImproperlyConfigured(  # without the value, which holds a password
        "TASKHUB_DATABASE_URL must look like mysql://user:password@host:3306/name (also for MariaDB), postgres://… or "
        "sqlite:///path, with special characters of the password percent-encoded."
    )


_database = _database_from(os.environ.get("TASKHUB_DATABASE_URL", "").strip())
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
    "taskhub",  # first, so that its templates win
    "taskhub.standalone",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
]

DEBUG = False
ROOT_URLCONF = "taskhub.standalone.urls"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *_listed("TASKHUB_ALLOWED_HOSTS")]
DATA_UPLOAD_MAX_MEMORY_SIZE = None  # the server has refused what is over TASKHUB_MAX_REQUEST_BYTES

# Other origins call with a key, never with a person's cookies.
CORS_ALLOWED_ORIGINS = [origin.rstrip("/").lower() for origin in _listed("TASKHUB_CORS_ORIGINS") if origin != "*"]
CORS_ALLOW_ALL_ORIGINS = "*" in _listed("TASKHUB_CORS_ORIGINS")
CORS_URLS_REGEX = r"/(api|health)\b"
CORS_ALLOW_HEADERS = ["authorization", "content-type", "idempotency-key", "last-event-id", "x-tenant-id"]
CORS_EXPOSE_HEADERS = ["content-disposition", "location", "retry-after"]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    *(["corsheaders.middleware.CorsMiddleware"] if _listed("TASKHUB_CORS_ORIGINS") else []),
    "taskhub.standalone.middleware.front",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

LOGIN_URL = "taskhub:login"
SESSION_COOKIE_NAME = "taskhub_session"  # browsers share cookies among the ports of localhost
CSRF_TRUSTED_ORIGINS = [origin.rstrip("/").lower() for origin in _listed("TASKHUB_CSRF_ORIGINS")]
CSRF_FAILURE_VIEW = "taskhub.standalone.urls.csrf_failed"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"} for name in ("MinimumLength", "CommonPassword")
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # straight from the installed packages, with no `collectstatic`
STORAGES = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": TASKHUB_HOME / "files"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"}

USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False

TASKHUB_LOG_LEVEL = (os.environ.get("TASKHUB_LOG_LEVEL") or "INFO").strip().upper()
if TASKHUB_LOG_LEVEL not in ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"):
    raise ImproperlyConfigured(f"TASKHUB_LOG_LEVEL={TASKHUB_LOG_LEVEL!r}: It must be debug, info, warning or error.")
TASKHUB_LOG_FORMAT = (os.environ.get("TASKHUB_LOG_FORMAT") or "text").strip().lower()
if TASKHUB_LOG_FORMAT not in ("text", "json"):
    raise ImproperlyConfigured(f"TASKHUB_LOG_FORMAT={TASKHUB_LOG_FORMAT!r}: It must be text or json.")
logging.captureWarnings(TASKHUB_LOG_FORMAT == "json")
LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {
        "task": {"()": "taskhub.celery.logs.TaskFilter"},
        "news": {"()": "django.utils.log.CallbackFilter", "callback": logs.is_news},
    },
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s%(taskhub_text)s: %(message)s"},
        "json": {"()": logs.JsonFormatter},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": TASKHUB_LOG_FORMAT, "filters": ["task"]}},
    "root": {"handlers": ["console"], "level": TASKHUB_LOG_LEVEL},
    "loggers": {
        "celery.task": {"handlers": ["console"], "propagate": False},
        "django": {"handlers": []},  # Django's default would mail each error to ADMINS
        "django.request": {"filters": ["news"]},
    },
}
