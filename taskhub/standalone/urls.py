"""The standalone service's URLs: taskhub's own at the root, and the admin."""

import sys

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, reverse
from django.views.generic import RedirectView

from taskhub.api import errors

admin.autodiscover()  # here and not at start-up, which workers and commands would pay for


def admin_login(request: HttpRequest) -> HttpResponse:
    """The admin's own page would be a way round the limit on failed logins."""
    return redirect_to_login(request.GET.get("next") or reverse("admin:index"))


urlpatterns = [
    path("", include("taskhub.urls")),
    path("admin", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/login/", admin_login),
    path("admin/", admin.site.urls),
]


def refused(request: HttpRequest, exception: Exception) -> HttpResponse:
    refusal = errors.refusal(exception)
    return (errors.Refusal("The request is malformed.") if refusal.status == 500 else refusal).response()


def failed(request: HttpRequest) -> HttpResponse:
    return errors.refusal(sys.exception()).response()


def csrf_failed(request: HttpRequest, reason: str = "") -> HttpResponse:
    return errors.Forbidden(f"The CSRF check failed: {reason} Reload the page and try again.").response()


handler400 = handler403 = handler404 = refused
handler500 = failed
