"""The dashboard's own files.

They are not Django's static files: a host may keep those on another origin or under hashed names, and either breaks
modules that import each other. One version in the path covers them all, so browsers may keep them for ever.
"""

from functools import cache
from hashlib import blake2b
from pathlib import Path

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

_FOLDER = Path(__file__).with_name("files")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml", ".woff2": "font/woff2"}


@cache
def _files() -> dict[str, bytes]:
    paths = sorted(path for path in _FOLDER.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}


@cache
def _version() -> str:
    return blake2b(b"".join(_files().values()), digest_size=6).hexdigest()


def root() -> str:
    """The address that a file's name is appended to."""
    return reverse("taskhub:dashboard-asset", args=[_version(), "-"]).removesuffix("-")


def modules() -> list[str]:
    """For the page to ask for at once; a browser would find them one import at a time."""
    return [name for name in _files() if name.endswith(".js") and name not in ("js/theme.js", "vendor/uplot.js")]


@login_not_required  # the login page uses them
@require_safe
@gzip_page
def serve(request: HttpRequest, version: str, name: str) -> HttpResponse:
    if name not in _files():
        raise Http404
    # During an upgrade, a page from one replica may ask another for its files.
    keep = "public, max-age=31536000, immutable" if version == _version() else "no-store"
    return HttpResponse(_files()[name], _TYPES[Path(name).suffix], headers={"Cache-Control": keep})
