"""`/docs`: Swagger UI over the OpenAPI document. They describe the API and show no data, so they need no key."""

from importlib.resources import files

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.http import require_safe

from taskhub.api import formats
from taskhub.api.base import route

# Served from here, so that a host project need not install an app or collect its files.
_ASSETS = {"swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css", "favicon-32x32.png": "image/png"}

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>taskhub API</title>
<link rel="icon" href="{docs}/favicon-32x32.png"><link rel="stylesheet" href="{docs}/swagger-ui.css">
</head><body><div id="docs"></div>
<script src="{docs}/swagger-ui-bundle.js"></script><script src="{docs}/start.js"></script>
</body></html>
"""
_START = """SwaggerUIBundle({
  url: new URL("openapi.json", document.currentScript.src).pathname,
  dom_id: "#docs",
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null,
  // A call acts as the key that was entered, never as whoever is logged in.
  requestInterceptor: (request) => Object.assign(request, {credentials: request.loadSpec ? "same-origin" : "omit"}),
});
"""
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return HttpResponse(format_html(_PAGE, docs=reverse("taskhub:docs")), headers={"Content-Security-Policy": _POLICY})


@require_safe
def part(request: HttpRequest, name: str) -> HttpResponse:
    if name == "openapi.json":
        from taskhub.api import openapi  # the generator is slow to import, and few processes need it

        mount = reverse("taskhub:docs").removesuffix("/docs") or "/"
        return HttpResponse(formats.dump({**openapi.document(), "servers": [{"url": mount}]}), formats.JSON)
    if name == "start.js":
        return HttpResponse(_START, "text/javascript")
    if name not in _ASSETS:
        raise Http404
    asset = files("drf_spectacular_sidecar") / "static/drf_spectacular_sidecar/swagger-ui-dist" / name
    return HttpResponse(asset.read_bytes(), _ASSETS[name], headers={"Cache-Control": "max-age=3600"})


urlpatterns = [route("docs", page, "docs"), route("docs/<str:name>", part, "docs-part")]
