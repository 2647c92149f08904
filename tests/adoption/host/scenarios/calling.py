"""The guide's chapter on calling tasks."""

import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

from celery import signature
from django.db import transaction
from shop.celery import app, back_office

import tasks
from scenarios.stage import end, get, heard, one, raised, scenario
from tasks import add, echo, total

one("delay", lambda: add.delay(1, y=2))
one("apply_async", lambda: echo.apply_async([1, "ü😀"], {"a": None, "b": {"c": [1.5]}}))
one("send_task", lambda: app.send_task("tasks.add", (2, 3)))
one("autodiscovered", lambda: app.send_task("api.tasks.discovered"))
one("signature_by_name", lambda: signature("tasks.add", args=(2,)).delay(5))
one("partial_signature", lambda: echo.s(2, a=1).clone(args=(1,), kwargs={"b": 2}).delay(0))
one("class_based", lambda: tasks.greeter.delay("you"))
one("foreign_base_class", lambda: tasks.wrapped.delay(a=1))
one("second_app", lambda: back_office.tasks["tasks.add"].delay(3, 4))
one("task_routes", lambda: tasks.mail_route.delay())
one("queue_option", lambda: tasks.mail_route.apply_async(queue="reports"))
one("headers", lambda: tasks.request.apply_async(["trace", "shadow"], headers={"trace": "abc"}, shadow="other"))
one("pickle", lambda: tasks.pickled.delay({date(2030, 1, 2)}))
one("serializer_option", lambda: tasks.add.apply_async((b"a", b"b"), serializer="pickle"))
one("compression", lambda: add.apply_async((1, 1), compression="zlib"))
one("map", lambda: total.map([[1, 2], [3]]).delay())
one("starmap", lambda: add.starmap([(1, 2), (3, 4)]).delay())
one("chunks", lambda: add.chunks(zip(range(5), range(5), strict=True), 2)())


@scenario
def wrong_arguments():
    return raised(lambda: add.delay(1)), raised(lambda: add.delay(1, object)), end(add.delay(1, "a"))


@scenario
def rich_json():
    value = [datetime(2030, 1, 2, tzinfo=UTC), Decimal("1.10"), float("inf"), {1: 2}, (3,)]
    return repr(get(echo.delay(*value)))


@scenario
def unknown_option():
    return get(tasks.request.apply_async(["properties"], colour="red"))[0].get("colour")


@scenario
def exchange_and_routing_key():
    return end(add.apply_async((1, 2), exchange="news", routing_key="feed.import"))


@scenario
def task_id():
    chosen = str(uuid4())
    result = tasks.request.apply_async(["id", "root_id", "retries", "called_directly"], task_id=chosen)
    return result.id == chosen, get(result) == [chosen, chosen, 0, False]


@scenario
def task_id_used_again():
    chosen = str(uuid4())
    heard("postrun", add.apply_async((1, 1), task_id=chosen))
    return heard("on_success 4", add.apply_async((2, 2), task_id=chosen))


@scenario
def countdown_and_eta():
    started, due = time.time(), datetime.now(UTC) + timedelta(seconds=0.4)
    results = [add.apply_async((1, 1), countdown=0.4), tasks.request.apply_async(["eta"], eta=due)]
    return get(results[0]), time.time() - started >= 0.4, datetime.fromisoformat(get(results[1])[0]) == due


@scenario
def eta_without_a_zone():
    started = time.time()
    due = (datetime.now(UTC) + timedelta(seconds=0.4)).replace(tzinfo=None)
    return get(add.apply_async((1, 1), eta=due)), time.time() - started >= 0.4


@scenario
def expires():
    result = add.apply_async((1, 1), expires=datetime.now(UTC) - timedelta(seconds=1))
    return end(result), heard("revoked", result)


@scenario
def delay_on_commit():
    with transaction.atomic():
        app.tasks["api.tasks.discovered"].delay_on_commit()
    return heard("postrun")
