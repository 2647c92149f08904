"""Mistakes in writing a task type or a send, and a script's first use of one."""

import subprocess
import sys

import pytest
from celery import chain, shared_task

from taskhub import InvalidInput, task, testing
from taskhub.celery import types
from taskhub.models import Task
from taskhub.store import payloads
from tests.task_types.basic import echo

DUP = "from taskhub import task\n\n@task(name='dup')\ndef {}():\n    pass\n"


def nothing():
    pass


@pytest.fixture
def script(sqlite):
    def run(*arguments, **files):
        for name, text in files.items():
            (sqlite.folder / f"{name}.py").write_text(text)
        env = {name: value for name, value in sqlite.env.items() if name != "DJANGO_SETTINGS_MODULE"}
        command = [sys.executable, "-B", *arguments]
        return subprocess.run(command, cwd=sqlite.folder, env=env, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("files", "second"),
    [
        ({"one": DUP.format("a"), "two": DUP.format("a")}, "two.py, line 3"),
        ({"one": DUP.format("a") + DUP.format("b"), "two": ""}, "one.py, line 8"),
        ({"one": DUP.format("a").replace("(name='dup')", "") * 2, "two": ""}, "one.py, line 8"),
    ],
)
def test_two_functions_with_one_name_fail_at_import(script, files, second):
    error = script("-c", "import one, two", **files).stderr.splitlines()[-1]
    assert "Two task types are named" in error and "one.py, line 3, and at" in error and second in error


def test_a_definition_may_run_as_main_be_imported_and_be_reloaded_after_an_edit(script):
    main = """
if __name__ == "__main__":
    import importlib, pathlib, one
    file = pathlib.Path(one.__file__)
    file.write_text("\\n" + file.read_text())
    print(importlib.reload(one).a.name)
"""
    assert script("one.py", one=DUP.format("a") + main).stdout == "dup\n"


def test_a_shared_task_that_a_script_uses_first_goes_to_the_database(script):
    module = DUP.format("a") + "from celery import shared_task\n@shared_task\ndef plain():\n    pass\n"
    code = """
from django.conf import settings
from mine import plain
assert not settings.configured
assert plain.app.main == "taskhub"  # before any send, which the fallback app would make to a broker
print(plain.delay().id)
"""
    done = script("-c", code, mine=module)
    assert (done.stderr, done.stdout.strip()) == ("", Task.objects.get(type="mine.plain").id)


def test_an_async_function_is_refused_with_what_to_do():
    async def fetch():
        pass

    with pytest.raises(TypeError, match="Call it from a plain function, with async_to_sync"):
        task(fetch)


@pytest.mark.parametrize(
    ("given", "per_second"),
    [("10/min", 1 / 6), ("6 per Hour", 1 / 600), ("100/5m", 1 / 3), ("1/d", 1 / 86400), ("0.5/s", 0.5), (2, 2)],
)
def test_a_rate_limit_is_written_as_any_other_rate_or_as_in_celery(given, per_second):
    paced = task(name=f"declaring.paced {given}", rate_limit=given)(nothing)
    try:
        assert types.of(paced).advertised()["rate"] == pytest.approx(per_second, rel=1e-5)
    finally:
        paced.app.tasks.unregister(paced.name)


def test_a_rate_limit_that_is_no_rate_is_named():
    with pytest.raises(TypeError, match="rate_limit '10/fortnight' is not a rate"):
        task(rate_limit="10/fortnight")(nothing)


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ("idempotancy_key", "Did you mean 'idempotency_key'"),
        ("idempotencyKey", "Did you mean 'idempotency_key'"),
        ("count_down", "Did you mean 'countdown'"),
        ("max_retries", "Give it to @task"),
        ("callbackUrl", "submit over HTTP"),
        ("delay", "Use countdown"),
    ],
)
def test_a_mistaken_option_of_a_send_is_refused(sqlite, option, remedy):
    for send in (echo.apply_async, lambda **options: echo.delay_many([(), ()], **options)):
        with pytest.raises(InvalidInput, match=f"{option}: .*{remedy}"):
            send(**{option: 5})
    assert not Task.objects.exists()


def test_a_mistaken_option_of_a_later_step_ends_the_chain_with_that_reason(sqlite):
    chain(echo.si(), echo.si().set(max_retries=5)).delay()
    (first,) = testing.drain(allow_dead=True)
    assert "max_retries: apply_async has no such option" in first.error["message"]


def test_other_options_and_those_of_plain_celery_tasks_become_properties(sqlite):
    plain = shared_task(name="declaring.plain")(nothing)
    try:
        for type_, options in ((echo, {"trace_id": "t", "periodic_task_name": "p"}), (plain, {"max_retries": 5})):
            row = Task.objects.get(id=type_.apply_async(**options).id)
            assert payloads.load(row.options)["properties"] == options
    finally:
        plain.app.tasks.unregister(plain.name)


def test_a_host_that_imports_its_tasks_before_its_settings_keeps_those_and_its_app(script):
    code = """
import celery, taskhub, mine
from concurrent.futures import ThreadPoolExecutor
from django.conf import settings
app = celery.Celery("host", broker="memory://")
taskhub.install(app)
settings.configure()
print(mine.a.app.main, celery.current_app.main, ThreadPoolExecutor().submit(lambda: celery.current_app.main).result())
"""
    assert script("-c", code, mine=DUP.format("a")).stdout == "host host host\n"
