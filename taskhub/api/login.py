"""Logging in and out, for the dashboard, the admin and the browsable API."""

from typing import Any

from django.contrib.auth import views
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from taskhub.api import throttles
from taskhub.api.base import route
from taskhub.api.errors import Limited


class Login(views.LoginView):
    """The page gets Django's `form` and `next`. Past the limit on failures, the form's error says so."""

    template_name = "taskhub/login.html"

    def get_default_redirect_url(self) -> str:
        return reverse("taskhub:dashboard")

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            with throttles.login_attempt(request, request.POST.get("username", "")):
                return super().post(request, *args, **kwargs)
        except Limited as refusal:
            if "text/html" not in request.headers.get("Accept", ""):
                return refusal.response()
            form = self.get_form_class()(request)  # unbound, so that no password is checked
            form.cleaned_data = {}
            form.add_error(None, str(refusal))
            return self.render_to_response(self.get_context_data(form=form), status=429, headers=refusal.headers())


class Logout(views.LogoutView):
    next_page = "taskhub:login"


urlpatterns = [route("login", Login, "login"), route("logout", Logout, "logout")]
