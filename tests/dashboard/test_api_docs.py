import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.servers


def test_a_person_submits_a_task_from_the_docs_with_nothing_loaded_from_elsewhere(browser, sqlite, owner):
    url, requested, problems = sqlite.api().url, [], []
    with browser.new_page() as page:
        page.set_default_timeout(90_000)
        page.on("request", lambda request: requested.append(request.url))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.goto(f"{url}/docs#/tasks/submitTask")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".modal-ux input").fill(owner.key)
        page.get_by_label("Apply credentials").click()
        page.locator(".modal-ux .close-modal").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("201", timeout=90_000)
    assert [task["type"] for task in owner.get("/api/tasks").json()["results"]] == ["add"]
    assert [address for address in requested if not address.startswith((f"{url}/", "data:"))] == problems == []
