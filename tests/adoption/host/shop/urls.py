import os

from django.urls import include, path

urlpatterns = [path("ops/jobs/", include("taskhub.urls"))] if os.environ.get("HOST_TASKHUB") else []
