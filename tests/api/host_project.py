"""A Django project whose own defaults are as unlike taskhub's as can be. Run as a script, it serves plain WSGI."""

import os
import sys

import django
import environ
from django.conf import settings
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import include, path

if __name__ == "__main__":
    settings.configure(
        SECRET_KEY="a host's key",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "taskhub"],
        DATABASES={
            "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "ATOMIC_REQUESTS": True},
            "jobs": {**environ.Env.db_url_config(os.environ["TASKHUB_DATABASE_URL"]), "ATOMIC_REQUESTS": True},
        },
        MIDDLEWARE=["django.middleware.gzip.GZipMiddleware", "django.middleware.common.CommonMiddleware"],
        TASKHUB_DATABASE="jobs",
        TASKHUB_BAD_KEY_RATE="2/9999d",
        RATELIMIT_ENABLE=False,
        USE_TZ=False,
        TIME_ZONE="Asia/Tokyo",
        REST_FRAMEWORK={
            "DEFAULT_AUTHENTICATION_CLASSES": [],
            "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
            "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.StaticHTMLRenderer"],
            "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.FormParser"],
            "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.AnonRateThrottle"],
            "DEFAULT_THROTTLE_RATES": {"anon": "1/day"},
            "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.QueryParameterVersioning",
            "ALLOWED_VERSIONS": ["v2"],
            "EXCEPTION_HANDLER": "no.such.handler",
            "UNAUTHENTICATED_USER": None,
        },
    )
    django.setup()

    from celery import Celery

    import taskhub

    taskhub.install(Celery("host", include=["tasks"]))
    urlpatterns = [
        path("ops/jobs/", include("taskhub.urls")),
        path("ops/jobs/api/own", lambda request: HttpResponse("the host's")),
    ]
    run("127.0.0.1", int(sys.argv[1]), get_wsgi_application(), threading=True)
