"""Settings and URLs of a project that mounts taskhub under a prefix."""

from django.urls import include, path
from django.utils.functional import SimpleLazyObject

from taskhub.standalone.settings import *  # noqa: F403

ROOT_URLCONF = __name__
urlpatterns = SimpleLazyObject(lambda: [path("back/office/", include("taskhub.urls"))])
