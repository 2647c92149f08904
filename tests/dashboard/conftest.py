import shutil
from urllib.parse import urljoin

import pytest
from django.contrib.auth.hashers import make_password
from playwright.sync_api import expect, sync_playwright

from tests.harness.http import Client, person
from tests.harness.stacks import require

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    require(None if program else "Chromium is not on the PATH. On Debian: apt-get install chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright keeps an event loop on this thread
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens an address as a member of a tenant, or else as staff. A script error or a blocked load fails the test."""
    contexts, problems = [], []

    def open_page(url, tenant=None, by_password=False, **options):
        contexts.append(browser.new_context(locale="en-US", timezone_id="UTC", **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        if by_password:
            user = person(f"person-of-{tenant}", tenant)
            user.password = make_password("correct horse", hasher="pbkdf2_sha256")  # the service has no quicker one
            user.save()
            page.goto(url)
            page.get_by_label("Username").fill(user.username)
            page.get_by_label("Password").fill("correct horse")
            page.keyboard.press("Enter")
        else:
            cookies = Client.logged_in(tenant).django.cookies.values()
            page.context.add_cookies([{"name": c.key, "value": c.value, "url": urljoin(url, "/")} for c in cookies])
            page.goto(url)
        expect(page.locator(".pulse")).to_have_text("Live")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems
