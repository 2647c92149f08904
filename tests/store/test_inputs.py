"""Payloads, rates, backoff and ids."""

import uuid

import pytest
from django.core.exceptions import ImproperlyConfigured

from taskhub import Backoff, InvalidInput, conf, task
from taskhub.models import Task
from taskhub.rates import Rate
from taskhub.store import ids, payloads
from tasks import add
from tests.task_types.basic import echo


def nested(depth):
    value = 0
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (float("nan"), "NaN"),
        ("\ud800", "surrogate"),
        (nested(64), "nested more than 64"),
        (nested(5000), "nested more than 64"),
        ("é" * 600_000, "limit is 1,048,576"),
    ],
    ids=["nan", "surrogate", "deep", "very deep", "large"],
)
def test_arguments_that_cannot_be_stored_are_refused_with_the_cause(sqlite, value, cause):
    with pytest.raises(InvalidInput, match=cause):
        echo.delay(value)
    assert not Task.objects.exists()


def test_nesting_up_to_the_limit_and_any_text_are_stored_unchanged(database):
    value = {"deep": nested(62), "text": "😀 漢字 \0 '%s {x}", "big": 10**40}
    assert payloads.load(Task.objects.get(id=echo.delay(value).id).payload) == {"value": value}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"priority": 11}, "from 0 to 10"),
        ({"tenant": "nobody"}, "no tenant"),
        ({"idempotency_key": "k" * 256}, "1 to 255"),
    ],
)
def test_bad_options_are_refused_with_the_cause(sqlite, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        add.apply_async((1, 2), **options)
    assert not Task.objects.exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"atomik": True}, "Did you mean 'atomic'"),
        ({"secret": "pasword"}, "Did you mean 'password'"),
        ({"keep": 3}, "timedelta"),
    ],
)
def test_a_bad_definition_fails_at_import(options, cause):
    with pytest.raises(TypeError, match=cause):
        task(**options)(lambda password: None)


def test_a_bad_setting_is_named_with_its_value(settings):
    settings.TASKHUB_LEASE_SECONDS = "soon"
    with pytest.raises(ImproperlyConfigured, match="TASKHUB_LEASE_SECONDS='soon'"):
        conf.check()


@pytest.mark.parametrize(
    ("text", "rate"), [("10/m", (10, 60)), (" 100/H ", (100, 3600)), ("5 per 10 seconds", (5, 10))]
)
def test_rates_are_read_as_people_write_them(text, rate):
    assert Rate.parse(text) == rate


@pytest.mark.parametrize("text", ["5/week", "10", "0/s", "ten/m", "1/0m"])
def test_a_misspelt_rate_is_refused(text):
    with pytest.raises(InvalidInput, match="not a rate"):
        Rate.parse(text)


def test_backoff_grows_to_its_maximum_and_stays_there():
    backoff = Backoff(initial=0.5, multiplier=2, max=3, jitter=0)
    assert [backoff.wait(n) for n in (0, 1, 2, 3, 4, 5, 10**6)] == pytest.approx([0.5, 1, 2, 3, 3, 3, 3])


def test_task_ids_are_version_7_uuids_in_order():
    made = [ids.task_id() for _ in range(5000)]
    assert made == sorted(set(made))
    assert {uuid.UUID(each).version for each in made} == {7}
