"""Each part of Celery that taskhub relies on and that Celery does not promise. If one fails, see who uses the name."""

import inspect
import logging
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from celery import Celery, Task, canvas, chord, group, signals
from celery.app import defaults
from celery.app.routes import MapRoute
from celery.app.task import Context
from celery.app.trace import build_tracer, fast_trace_task, task_has_custom
from celery.backends.base import BaseBackend
from celery.concurrency.prefork import TaskPool
from celery.exceptions import Ignore, Retry
from celery.fixups.django import DjangoFixup, DjangoWorkerFixup
from celery.utils.log import ColorFormatter
from celery.worker import WorkController, autoscale, control, request, state, strategy
from celery.worker.consumer import Consumer
from kombu.transport.native_delayed_delivery import calculate_routing_key

from taskhub.celery import routing, signatures


class Backend(BaseBackend):
    def __init__(self, app, **options):
        super().__init__(app)
        self.calls = []

    def store_result(self, task_id, result, state, *args, **options):
        self.calls.append(("store_result", state))

    def apply_chord(self, header_result_args, body, **options):
        self.calls.append(("apply_chord", header_result_args[0], [each.id for each in header_result_args[1]]))

    def set_chord_size(self, group_id, chord_size):
        self.calls.append(("set_chord_size", group_id, chord_size))


@pytest.fixture
def app():
    """Stock Celery, whose sends are kept in `sent` by a producer that has only what taskhub's has."""
    app = Celery(set_as_current=False, broker="memory://", fixups=[])
    app._get_backend, app.sent, send_task = lambda: Backend(app), [], app.send_task
    producer = SimpleNamespace(publish=lambda body, **properties: app.sent.append({"body": body, **properties}))
    producer.connection = SimpleNamespace(_reraise_as_library_errors=nullcontext)
    app.send_task = lambda *args, **options: send_task(*args, **{**options, "producer": producer, "retry": False})
    return app


@pytest.fixture
def echo(app):
    return define(app, "echo", lambda *args: args)


def define(app, name, function, **options):
    function.__name__ = name
    return app.task(function, name=f"internals.{name}", shared=False, lazy=False, **options)


def cells(trace):
    return dict(zip(trace.__code__.co_freevars, trace.__closure__, strict=True))


def run(task, *args, **request):
    return build_tracer(task.name, task, app=task.app)("id", args, {}, {"id": "id", "delivery_info": {}, **request})


def test_a_send_goes_through_send_task_to_the_given_producer(app, echo):
    echo.apply_async([1], link=echo.s(), countdown=1, time_limit=5, colour="red")
    (message,) = app.sent
    assert message["body"] == ([1], {}, {"callbacks": [echo.s()], "errbacks": None, "chain": None, "chord": None})
    assert message["headers"].keys() >= {"task", "id", "eta", "expires", "root_id", "ignore_result", "group_index"}
    assert (message["headers"]["timelimit"], message["exchange"], message["routing_key"]) == ([5, None], "", "celery")
    assert (message["serializer"], message["colour"], message["declare"][0].name) == ("json", "red", "celery")


def test_a_task_has_the_attributes_that_the_short_way_of_sending_reads(app, echo):
    with pytest.raises(TypeError):
        echo.__header__(unknown=1)
    assert (echo._dump_pydantic_arguments, app._tasks[echo.name], app.current_worker_task) == (None, echo, None)
    assert signals.task_sent.receivers == []
    routed = Celery(set_as_current=False, task_routes={"a": "b"})
    assert isinstance(routed.amqp.router.routes[0], MapRoute)


def test_the_tracer_keeps_what_it_calls_in_its_closure(app, echo):
    trace, calls = build_tracer(echo.name, echo, app=app), []
    cells(trace)["fun"].cell_contents = lambda: "swapped"
    cells(trace)["task_before_start"].cell_contents = lambda *_: calls.append("before_start")
    assert cells(trace)["_does_info"].cell_contents in (True, False)
    sending = cells(trace)["_dispatch_callbacks_and_chain"]
    parameters = list(inspect.signature(sending.cell_contents).parameters)
    assert parameters == ["retval", "callbacks", "chain", "parent_id", "root_id", "priority"]
    sending.cell_contents = lambda *_, **__: calls.append("next")
    traced = trace("id", (), {}, {"id": "id", "chain": [echo.s()]})
    assert (traced.retval, traced.info, traced.retstr) == ("swapped", None, "'swapped'")
    assert (calls, app.sent, app.backend.calls) == (["before_start", "next"], [], [("store_result", "SUCCESS")])


def test_a_child_calls_the_trace_of_the_task_with_its_request():
    tasks = {"run": SimpleNamespace(__trace__=lambda _id, args, _kwargs, got: (None, False, 1.0, (args, got["mine"])))}
    answer = fast_trace_task("run", "id", {"mine": 7}, ([1], {}, {}), None, None, _loc=(tasks, None, "host"))
    assert answer == (0, ([1], 7), 1.0)


def test_a_retry_is_a_send_with_the_same_id_and_canvas(app, echo):
    task = define(app, "retry", lambda self: self.retry(max_retries=9), bind=True)
    traced = run(task, chain=[echo.s()], delivery_info={"exchange": "", "routing_key": "mail", "priority": 3})
    (message,) = app.sent
    assert isinstance(traced.info.retval, Retry)
    assert (message["headers"]["id"], message["routing_key"], message["priority"]) == ("id", "mail", 3)
    assert (message["body"][2]["chain"], task.__dict__["override_max_retries"]) == ([echo.s()], 9)


def test_autoretry_keeps_the_function_and_calls_the_tasks_retry(app):
    task = define(app, "auto", lambda x: 1 / x, autoretry_for=[ZeroDivisionError])
    task.retry = lambda **options: Ignore(options)
    assert task._orig_run(1) == 1
    assert isinstance(run(task, 0).info.retval.args[0]["exc"], ZeroDivisionError)


def test_replace_gives_the_id_to_the_last_step_and_raises_ignore(app, echo):
    task = define(app, "replace", lambda self: self.replace(echo.s() | echo.s()), bind=True)
    assert isinstance(run(task).info.retval, Ignore)
    assert [leaf.id for leaf in signatures.leaves(app.sent[0]["body"][2]["chain"])] == ["id"]


def test_a_chord_tells_the_backend_its_members_and_each_member_its_body(app, echo):
    result = chord([echo.s(1), echo.s(2)], echo.s()).delay()
    members = [message["headers"]["id"] for message in app.sent]
    assert app.backend.calls == [("apply_chord", result.parent.id, members), ("set_chord_size", result.parent.id, 2)]
    last = app.sent[1]
    assert (last["headers"]["group"], last["headers"]["group_index"]) == (result.parent.id, 1)
    assert last["body"][2]["chord"].id == result.id


@pytest.mark.parametrize(("kind", "method"), [(canvas.group, "apply_async"), (canvas.chord, "run")])
def test_one_method_sends_all_of_a_group_or_chord(app, echo, monkeypatch, kind, method):
    monkeypatch.setattr(kind, method, lambda *_, **__: SimpleNamespace())
    chord([echo.s(1), echo.s(2)], echo.s()).delay()
    assert app.sent == []


def test_a_chain_names_all_its_later_steps_at_the_start(app, echo):
    result = (echo.s() | group(echo.s(), echo.s()) | echo.s()).delay()
    steps = [(leaf.id, leaf.depth) for leaf in signatures.leaves(app.sent[0]["body"][2]["chain"])]
    assert steps == [*((member.id, 0) for member in result.parent.results), (result.id, 1)]


def test_errbacks_are_called_or_sent_by_their_number_of_parameters(app):
    called = []
    new = define(app, "new", lambda request, exc, traceback: called.append(request.id))
    old = define(app, "old", lambda task_id: None)
    app.backend._call_task_errbacks(Context(id="id", errbacks=[new.s(), old.s()], delivery_info={}), KeyError(), None)
    assert (called, [message["body"][0] for message in app.sent]) == (["id"], [("id",)])


def test_an_app_makes_its_backend_and_control_on_first_use(app):
    first, app._backend_cache, app._local.backend = app.backend, None, None
    app.control_cls = SimpleNamespace
    assert app.backend is not first
    assert app.control.app is app and "control" in app.__dict__


def test_a_result_takes_its_meta_from_the_backend(app):
    result = app.AsyncResult("id")
    result._maybe_set_cache({"status": "SUCCESS", "result": 1, "children": [(("child", None), None)]})
    assert (result.get(), result.children[0].id) == (1, "child")


def test_a_control_command_replaces_the_one_with_its_name(monkeypatch):
    def revoke(state, task_id):
        pass

    assert {"revoke", "terminate"} <= control.Panel.data.keys()
    monkeypatch.setitem(control.Panel.data, "revoke", None)
    monkeypatch.setitem(control.Panel.meta, "revoke", None)
    control.control_command(variadic="task_id")(revoke)
    assert control.Panel.data["revoke"] is revoke


def test_a_delayed_routing_key_ends_with_the_real_one():
    assert calculate_routing_key(5, "a.b").split(".", routing._DELAY_WORDS)[-1] == "a.b"
    assert routing._DELAYED in inspect.getsource(Celery.send_task)


def test_hooks_can_be_told_from_the_defaults(app, echo):
    hooked = type("Hooked", (Task,), {"on_failure": lambda *_: None})()
    assert task_has_custom(hooked, "on_failure") and not task_has_custom(echo, "on_failure")


def test_the_default_log_format_can_be_recognised():
    formatter = ColorFormatter(defaults.DEFAULT_TASK_LOG_FMT, use_color=False)
    assert isinstance(formatter, logging.Formatter)
    assert (formatter._fmt, formatter.use_color) == (defaults.DEFAULT_TASK_LOG_FMT, False)


@pytest.mark.parametrize(
    ("owner", "names"),
    [
        (
            request.Request,
            "on_accepted on_failure revoked cancel acknowledge send_event request_dict worker_pid kwargs",
        ),
        (autoscale.Autoscaler, "_maybe_scale _grow _shrink qty processes"),
        (Consumer, "ensure_connected"),
        (TaskPool, "terminate_job num_processes _pool"),
        (DjangoFixup, "worker_fixup"),
        (DjangoWorkerFixup, "on_task_prerun on_task_postrun"),
        (state, "task_ready reserved_requests active_requests should_stop maybe_shutdown"),
    ],
)
def test_the_workers_parts_have_what_taskhub_overrides_or_calls(owner, names):
    assert [name for name in names.split() if not hasattr(owner, name)] == []


def test_a_worker_has_the_settings_that_taskhub_changes(app):
    worker = WorkController.__new__(WorkController)
    worker.app = app
    worker.setup_defaults()
    changed = "soft_time_limit time_limit prefetch_multiplier worker_lost_wait autoscaler_cls max_tasks_per_child"
    assert vars(worker).keys() >= set(changed.split())
    assert (worker.autoscaler_cls, app.amqp.queues._consume_from) == ("celery.worker.autoscale:Autoscaler", None)


def test_the_log_line_for_a_message_and_the_text_of_a_result_can_be_left_out(app, echo):
    assert "info" in inspect.signature(strategy.default).parameters
    assert "saferepr" in build_tracer(echo.name, echo, app=app).__code__.co_names
