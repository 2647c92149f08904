"""The limits on callers: rates, backlogs, bad keys and failed logins."""

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client as DjangoClient

from taskhub import conf
from taskhub.api import throttles
from taskhub.models import Task
from taskhub.models.ratelimits import RateWindow
from tests.harness.http import Client, person
from tests.harness.stacks import require
from tests.servers import Redis

pytestmark = pytest.mark.usefixtures("refused")

ECHO = {"type": "echo"}


def statuses(client, times, body=ECHO, path="/api/tasks", **options):
    return [client.post(path, body, **options).status_code for _ in range(times)]


def bulk(client, tasks):
    return client.post("/api/tasks/bulk", {"tasks": [ECHO] * tasks})


def test_with_ten_a_minute_the_eleventh_submit_is_refused_until_the_window_ends(
    database, outsider, time_machine, refused
):
    owner = Client.of_tenant("acme", rate="10/m")
    assert statuses(owner, 3, {"type": "nonsense"}) == [400] * 3
    assert statuses(owner, 10) == [201] * 10
    eleventh = owner.post("/api/tasks", ECHO)
    wait = eleventh.json()["retryAfterSeconds"]
    assert (eleventh.status_code, eleventh["Retry-After"], refused) == (429, str(wait), ["tenant"])
    assert Task.objects.count() == owner.get("/api/tenants/acme").json()["usage"]["submitted"] == 10
    assert statuses(outsider, 1) == [201]
    time_machine.shift(wait - 1)
    assert statuses(owner, 1) == [429]
    time_machine.shift(1)
    assert statuses(owner, 1) == [201]


@pytest.mark.parametrize("counter", ["database", "redis"])
def test_a_bulk_counts_as_its_tasks_and_a_refused_one_uses_nothing(sqlite, stacks, settings, counter):
    settings.TASKHUB_RATE_REDIS_URL = stacks.server(Redis).url if counter == "redis" else ""
    owner = Client.of_tenant("acme", rate="10/h")
    assert "Send fewer" in bulk(owner, 11).json()["message"]
    assert [bulk(owner, tasks).status_code for tasks in (6, 5, 4, 1)] == [201, 429, 201, 429]
    assert owner.get("/api/tenants/acme").json()["usage"]["submitted"] == 10
    assert RateWindow.objects.exists() == (counter == "database")


def test_without_its_redis_a_limit_does_not_leak(sqlite, owner, settings):
    require(Redis.missing())
    with Redis() as redis:
        settings.TASKHUB_RATE_REDIS_URL = redis.url
        owner.submit()
        redis.kill()
        assert statuses(owner, 1) == [503]


def test_a_high_limit_is_counted_in_blocks_and_never_passed(sqlite, settings):
    settings.TASKHUB_IP_RATE = "off"
    rate, request = "20000/h", DjangoClient().get("/health/live").wsgi_request
    accepted = 0
    for _process in range(3):
        throttles._share.cache_clear()
        for _ in range(1000):
            try:
                throttles.count_tasks(request, "acme", rate, 7)
                accepted += 7
            except throttles.Limited:
                break
    assert 20_000 - 3 * 20 <= accepted <= 20_000


def test_old_windows_are_forgotten(sqlite, owner, time_machine):
    for _ in range(5):
        owner.submit()
        time_machine.shift(3600)
    assert RateWindow.objects.count() == 1


def test_an_address_is_limited_across_tenants_and_no_header_changes_it(sqlite, owner, outsider, settings):
    settings.TASKHUB_IP_RATE = "5/m"
    assert bulk(owner, 4).status_code == 201
    forged = [{"X-Forwarded-For": f"203.0.113.{n}", "X-Real-IP": f"203.0.113.{n}"} for n in range(2)]
    assert [outsider.post("/api/tasks", ECHO, headers).status_code for headers in forged] == [201, 429]
    assert [owner.get("/api/summary").status_code for _ in range(6)] == [200] * 5 + [429]
    assert owner.get("/health").status_code == 200


@pytest.mark.parametrize(
    ("peer", "forwarded", "expected"),
    [
        ("10.0.0.2", "198.51.100.1, 10.0.0.9, 203.0.113.7", "203.0.113.7"),
        ("10.0.0.2", "198.51.100.1, 10.0.0.9", "10.0.0.9"),
        ("10.0.0.2", "nonsense", "10.0.0.2"),
        ("::ffff:10.0.0.2", "2001:db8::1:2", "2001:db8::/64"),
        ("192.0.2.1", "203.0.113.7", "192.0.2.1"),
    ],
)
def test_only_what_a_trusted_proxy_appended_names_the_client(rf, settings, peer, forwarded, expected):
    settings.TASKHUB_TRUSTED_PROXIES = "10.0.0.0/8, ::1"
    assert throttles.address(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == expected


def test_a_misspelt_rate_stops_the_start(settings):
    settings.TASKHUB_IP_RATE = "5/week"
    with pytest.raises(ImproperlyConfigured, match=r"TASKHUB_IP_RATE='5/week'.*not a rate"):
        conf.check()


def test_bad_keys_are_limited_and_a_good_one_still_works(sqlite, owner, settings):
    settings.TASKHUB_BAD_KEY_RATE = "3/m"
    assert statuses(Client("th_guess"), 4) == [401, 401, 401, 429]
    assert statuses(owner, 1) == [201]


def test_failed_logins_are_limited_and_successful_ones_are_not(sqlite, settings):
    settings.TASKHUB_FAILED_LOGIN_RATE = "2/m"
    person("ann", "acme")
    browser = Client().django

    def log_in(password, **headers):
        return browser.post("/login", {"username": "ann", "password": password}, headers=headers)

    for _ in range(3):
        assert log_in("correct horse")["Location"] == "/"
        assert browser.get("/api/me").json() == {"role": "tenant", "actor": "user:ann", "tenant": "acme"}
        assert browser.post("/logout")["Location"] == "/login"
    assert [log_in(password).status_code for password in ("a", "b", "correct horse")] == [200, 200, 429]
    page = log_in("correct horse", Accept="text/html")
    assert page.status_code == 429 and b"failed logins" in page.content and page["Retry-After"]
    assert browser.post("/admin/login/", {"username": "ann", "password": "correct horse"})["Location"][:6] == "/login"
    assert browser.get("/api/me").status_code == 401


def test_a_full_backlog_refuses_new_tasks_but_not_repeats(database, operator):
    owner = Client.of_tenant("acme", backlog=3)
    first = owner.submit(idempotencyKey="k")
    assert [bulk(owner, tasks).status_code for tasks in (3, 2)] == [429, 201]
    assert owner.post("/api/tasks", {**ECHO, "idempotencyKey": "new"}).json()["code"] == "backlog_full"
    assert statuses(owner, 1, {**ECHO, "idempotencyKey": "k"}) == [200]
    owner.post(f"/api/tasks/{first}/cancel")
    assert statuses(owner, 1, {**ECHO, "idempotencyKey": "new"}) + statuses(owner, 1) == [201, 429]
    operator.patch("/api/tenants/acme", {"backlog": None})
    assert statuses(owner, 1) == [201]
