import html
import json
import re

import pytest
from django.contrib.auth.models import Permission, User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from taskhub import schedules
from taskhub.celery import submissions
from taskhub.models import ApiKey, Control, Task, Tenant
from taskhub.models.schedules import Schedule
from taskhub.store import leases, tenants, transitions
from tests.harness.http import person
from tests.harness.rows import counted

TASKS, KEYS, SCHEDULES, TENANTS = (f"/admin/taskhub/{name}/" for name in ("task", "apikey", "schedule", "tenant"))
SECRET = {"type": "ops_login", "payload": {"user": "ann", "password": "hunter2"}}


@pytest.fixture
def admin():
    return browser(person("root"))


def browser(user):
    client = Client()
    client.force_login(user)
    return client


def viewer():
    user = User.objects.create_user("viewer", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    return browser(user)


def text(response):
    assert response.status_code == 200, response.content
    return response.content.decode()


def listed(client, query=""):
    return re.findall(r'name="_selected_action" value="([^"]+)"', text(client.get(TASKS + query)))


def act(client, page, action, ids, **more):
    return client.post(page, {"action": action, "_selected_action": ids, **more}, follow=True)


def test_the_list_pages_through_every_task_without_counting_or_reading_payloads(database, admin):
    ids, seen, query = counted(120), [], ""
    with CaptureQueriesContext(connection) as queries:
        while query is not None:
            seen += listed(admin, query)
            older = re.search(r'href="([^"]+)">Older', text(admin.get(TASKS + query)))
            query = older and html.unescape(older[1])

    assert seen == ids[::-1]
    on_tasks = [query["sql"] for query in queries if "taskhub_task" in query["sql"]]
    assert on_tasks
    assert not [sql for sql in on_tasks if re.search("COUNT|OFFSET|payload|result", sql)]


def test_filters_and_search_find_tasks(database, admin):
    tenants.create("acme")
    (plain,), (theirs,) = counted(), counted(tenant="acme", idempotency_key="Order 7")
    (mail,) = counted(type="mail", queue="slow")
    transitions.cancel([plain])

    for query, expected in {
        "status=cancelled": [plain],
        "type=mail": [mail],
        "queue=slow&status=queued": [mail],
        "tenant=acme": [theirs],
        "tenant=nobody": [],
        f"q=+{mail.upper()}+": [mail],
        "q=ACME": [theirs],
        "q=Mail": [mail],
        "q=Order+7": [theirs],
        "q=Order": [],
    }.items():
        assert listed(admin, f"?{query}") == expected, query


@pytest.mark.parametrize("query", ["payload__contains=hunter", "before=soon", f"before={'9' * 30}_a", "type=%00"])
def test_a_lookup_that_the_list_does_not_offer_is_refused(sqlite, admin, query):
    assert admin.get(f"{TASKS}?{query}").url.endswith("?e=1")


def test_a_dead_task_shows_its_trail_as_text_and_is_replayed_from_its_page(sqlite, admin):
    worker = sqlite.run()
    new = submissions.prepare({"type": "fail", "payload": {"message": "<b>bad</b>"}, "maxRetries": 0}, "default")
    transitions.submit([new])
    sqlite.wait(new.id)
    worker.kill()

    page = text(admin.get(f"{TASKS}{new.id}/change/"))
    assert re.findall(r"<td>([a-z]+)</td>", page) == ["submitted", "started", "failed", "dead"]
    assert "Traceback" in page and "Replay this task" in page and "Cancel this task" not in page
    assert "<b>bad" not in page + text(admin.get(TASKS))

    page = text(act(admin, TASKS, "replay", [new.id], _from_task="1"))
    assert re.search(r"<td>replayed</td>\s*<td>1</td>\s*<td>user:root</td>", page)
    assert Task.objects.get().status == "queued"


def test_cancel_touches_only_the_ticked_rows_and_says_what_it_skipped(sqlite, admin):
    done, ticked, other = counted(3)
    transitions.cancel([done])

    assert "Cancelled 1 of 2" in text(act(admin, TASKS, "cancel", [done, ticked], select_across="1"))
    assert dict(Task.objects.values_list("id", "status")) == {done: "cancelled", ticked: "cancelled", other: "queued"}
    assert sqlite.story(ticked) == ["submitted", "cancelled"]


def test_no_form_changes_a_task_and_a_viewer_cannot_act(sqlite, admin):
    (task_id,) = counted()

    for path in (f"{task_id}/change/", f"{task_id}/delete/", "add/"):
        assert admin.post(TASKS + path, {"status": "succeeded", "post": "yes"}).status_code == 403
    act(admin, TASKS, "delete_selected", [task_id], post="yes")
    reader = viewer()
    assert "Cancel this task" not in text(reader.get(f"{TASKS}{task_id}/change/"))
    act(reader, TASKS, "cancel", [task_id])
    assert Task.objects.get().status == "queued"
    assert browser(person("member", "acme")).get(TASKS).status_code == 302


def test_secret_arguments_are_masked_on_every_page(sqlite, admin):
    schedule = schedules.create(name="nightly", cron="0 3 * * *", task=SECRET)
    task_id = schedules.run_now(schedule)
    reader = viewer()

    for path in (f"{TASKS}{task_id}/change/", f"{SCHEDULES}{schedule.id}/change/"):
        for client in (admin, reader):
            page = text(client.get(path))
            assert "hunter2" not in page and "********" in page


def test_a_key_is_shown_once_and_can_be_revoked(sqlite, admin):
    created = admin.post(f"{KEYS}add/", {"role": "tenant", "tenant": "default", "label": "billing"})
    (key,) = re.findall(r"th_[0-9a-f]{48}", text(created))
    row = ApiKey.objects.get()

    assert tenants.find_key(key).tenant == "default"
    assert "no-store" in created["Cache-Control"] and "messages" not in created.cookies
    for path in (KEYS, f"{KEYS}{row.pk}/change/", f"{KEYS}{row.pk}/history/", "/admin/"):
        page = text(admin.get(path))
        assert row.prefix in page and key not in page and row.digest not in page
    admin.post(f"{KEYS}{row.pk}/change/", {"role": "operator", "label": "renamed"})
    assert ApiKey.objects.values_list("role", "label").get() == ("tenant", "renamed")
    act(admin, KEYS, "revoke", [row.pk])
    assert tenants.find_key(key) is None


@pytest.mark.parametrize("form", [{"role": "tenant"}, {"role": "operator", "tenant": "default"}])
def test_a_keys_role_must_fit_its_tenant(sqlite, admin, form):
    assert "errorlist" in text(admin.post(f"{KEYS}add/", form))
    assert not ApiKey.objects.exists()


def test_a_tenants_limits_are_checked_and_its_name_is_fixed(sqlite, admin):
    members = {"members-TOTAL_FORMS": 0, "members-INITIAL_FORMS": 0}
    assert "is not a rate" in text(admin.post(f"{TENANTS}add/", {"name": "acme", "rate": "fast", **members}))
    admin.post(f"{TENANTS}add/", {"name": " Acme ", "rate": "10/m", **members})
    admin.post(f"{TENANTS}acme/change/", {"name": "other", "concurrency": 3, **members})
    counted(2, tenant="acme")

    assert dict(Tenant.objects.values_list("name", "concurrency")) == {"default": None, "acme": 3}
    assert "2 queued" in text(admin.get(f"{TENANTS}acme/change/"))
    assert admin.post(f"{TENANTS}acme/delete/", {"post": "yes"}).status_code == 403


def test_a_schedule_is_checked_and_keeps_its_secret_through_an_edit(sqlite, admin):
    form = {"tenant": "default", "name": "nightly", "cron": "0 3 * * *", "timezone": "UTC", "task": json.dumps(SECRET)}
    form |= {"missed": "once", "overlap": "allow"}
    for wrong in ({"cron": "61 * * * *"}, {"task": "{"}, {"task": "[]"}, {"task": '{"type": "nope"}'}, {"tenant": ""}):
        assert "errorlist" in text(admin.post(f"{SCHEDULES}add/", form | wrong)), wrong
    admin.post(f"{SCHEDULES}add/", form)
    page = f"{SCHEDULES}{Schedule.objects.get().id}/change/"
    schedules.create(name="taken", every=60, task=SECRET)

    form["task"] = html.unescape(re.search(r"<textarea[^>]*>(.*)</textarea>", text(admin.get(page)), re.DOTALL)[1])
    for wrong in ({"name": "taken"}, {"cron": "never"}):
        assert "errorlist" in text(admin.post(page, form | wrong)), wrong
    admin.post(page, form | {"cron": "0 4 * * *"})

    schedule = schedules.get("nightly")
    assert (schedule.next_run_at.hour, json.loads(schedule.task)) == (4, SECRET)


def test_a_schedule_from_code_can_only_be_paused_and_run(sqlite, admin):
    schedule = schedules.create(name="nightly", every=60, task=SECRET)
    Schedule.objects.update(declared=True)

    admin.post(f"{SCHEDULES}{schedule.id}/change/", {"name": "other", "every": 1, "paused": "on"})
    act(admin, SCHEDULES, "delete_selected", [schedule.id], post="yes")
    act(admin, SCHEDULES, "run_now", [schedule.id])
    assert Schedule.objects.values_list("name", "every", "paused").get() == ("nightly", 60, True)
    assert Task.objects.get().actor == "user:root"
    act(admin, SCHEDULES, "resume", [schedule.id])
    assert Schedule.objects.get().next_run_at


def test_every_list_can_be_searched_and_sorted(database, admin):
    leases.register_worker(1, "a@host", ["default"], {"add": {}})
    Control.objects.create(kind="queue", name="a", paused=True)
    schedules.create(name="a", every=60, task=SECRET)
    tenants.create_key(label="a")
    counted()

    for name in ("worker", "control", "schedule", "apikey", "tenant"):
        assert 'id="result_list"' in text(admin.get(f"/admin/taskhub/{name}/?q=a&o=2.3")), name
    assert "a@host" in text(admin.get("/admin/taskhub/worker/1/change/"))
