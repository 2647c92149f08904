"""The one page that the dashboard's script fills in. All its data comes from the HTTP API."""

import json
from base64 import b64encode
from hashlib import sha256

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.urls import NoReverseMatch, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_safe

from taskhub.api.callers import identify
from taskhub.api.errors import Forbidden, Unauthenticated
from taskhub.dashboard import assets
from taskhub.errors import InvalidInput


def _protected(response: HttpResponse, inline_script: str = "") -> HttpResponse:
    """Let the page load only this service's own files, and run no script written into it but the one given."""
    allowed = f" 'sha256-{b64encode(sha256(inline_script.encode()).digest()).decode()}'" if inline_script else ""
    response["Content-Security-Policy"] = (
        f"default-src 'self'; script-src 'self'{allowed}; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    )
    return response


@require_safe
@never_cache
@ensure_csrf_cookie
def page(request: HttpRequest, task_id: str = "") -> HttpResponse:
    try:
        caller = identify(request)
    except Unauthenticated:
        return redirect_to_login(request.get_full_path(), reverse("taskhub:login"))
    except (Forbidden, InvalidInput) as refusal:
        status = 403 if isinstance(refusal, Forbidden) else 404
        return _protected(render(request, "taskhub/refused.html", {"reason": str(refusal)}, status=status))
    session = {
        "root": reverse("taskhub:dashboard"),
        "user": caller.actor.partition(":")[2],
        "operator": caller.operator,
        "tenant": caller.tenant,
        "csrfToken": get_token(request),
        "admin": _admin() if caller.operator else None,
    }
    imports = json.dumps({"imports": {"preact": f"{assets.root()}vendor/preact.js"}})
    context = {"session": session, "imports": imports, "modules": assets.modules()}
    return _protected(render(request, "taskhub/dashboard.html", context), imports)


def _admin() -> str | None:
    try:
        return reverse("admin:app_list", args=["taskhub"])
    except NoReverseMatch:  # a host need not have the admin
        return None
