"""Run by Django's own test runner, each inside a transaction."""

from datetime import timedelta
from decimal import InvalidOperation
from importlib import import_module

from django.conf import settings
from django.db import transaction
from django.test import TestCase
from django.utils import timezone

from shop.tasks import double, greet, inline, refuse, second_time, total
from taskhub import testing
from taskhub.store import transitions

exceptions = import_module(f"{settings.FRAMEWORK}.exceptions")
signals = import_module(f"{settings.FRAMEWORK}.signals")


class DjangoTasks(TestCase):
    def test_a_result_tells_the_whole_run(self):
        result = total.enqueue((1, 2), tax=4)
        assert (result.status, result.attempts, result.args) == ("READY", 0, [[1, 2]])
        testing.assert_submitted(total, prices=[1, 2], tax=4)
        testing.drain()
        result.refresh()
        assert (result.status, result.return_value, result.attempts, result.errors) == ("SUCCESSFUL", [7, "EUR"], 1, [])
        assert result.enqueued_at <= result.started_at == result.last_attempted_at <= result.finished_at
        assert result.finished_at <= timezone.now() < result.enqueued_at + timedelta(hours=1)
        again = total.get_result(result.id)
        assert (again.task, again.args, again.kwargs) == (total, [[1, 2]], {"tax": 4})

    def test_a_failure_is_not_retried_and_names_its_class(self):
        result = refuse.enqueue()
        testing.drain(advance=3600, allow_dead=True)
        result.refresh()
        assert (result.status, result.attempts) == ("FAILED", 1)
        assert [error.exception_class for error in result.errors] == [InvalidOperation]
        assert "in refuse" in result.errors[0].traceback

    def test_options_allow_retries_and_the_context_counts_them(self):
        result = second_time.enqueue("again")
        testing.assert_submitted(second_time, word="again")
        testing.drain(advance=10)
        result.refresh()
        assert result.return_value == ["again", 2, result.id]
        assert [error.exception_class for error in result.errors] == [KeyError]

    def test_priority_queue_and_time_reach_the_row_and_come_back(self):
        later = greet.using(priority=-1, queue_name="default", run_after=timezone.now() + timedelta(minutes=5))
        delayed, prompt = later.enqueue("Ann"), greet.enqueue(name="Bo")
        assert [(each.priority, each.queue) for each in testing.submitted()] == [(4, "default"), (8, "mail")]
        assert greet.get_result(delayed.id).task == later
        assert [each.id for each in testing.drain(advance=timedelta(minutes=4))] == [prompt.id]
        assert [each.result for each in testing.drain(advance=timedelta(minutes=1))] == ["Hello, Ann"]

    def test_signals_come_in_order_with_the_status_of_their_moment(self):
        heard = []

        def listen(signal, task_result, **_):
            heard.append((signal, task_result.status))

        for signal in (signals.task_enqueued, signals.task_started, signals.task_finished):
            signal.connect(listen)
        for task, args, end in ((total, [[1]], "SUCCESSFUL"), (refuse, [], "FAILED")):
            heard.clear()
            testing.run(task.enqueue(*args))
            started = [(signals.task_enqueued, "READY"), (signals.task_started, "RUNNING")]
            assert heard == [*started, (signals.task_finished, end)]

    def test_a_rollback_takes_the_task_with_it(self):
        with self.assertRaises(ZeroDivisionError), transaction.atomic():
            result = total.enqueue([1])
            raise ZeroDivisionError
        self.assertRaises(exceptions.TaskResultDoesNotExist, result.refresh)

    def test_a_cancelled_task_has_failed(self):
        result = total.enqueue([1])
        transitions.cancel([result.id])
        result.refresh()
        assert (result.status, result.attempts, result.started_at) == ("FAILED", 0, None)

    def test_only_the_frameworks_own_tasks_have_results(self):
        for result_id in (double.delay(1).id, "nothing", "\0", None):
            self.assertRaises(exceptions.TaskResultDoesNotExist, total.get_result, result_id)
        self.assertRaises(exceptions.TaskResultMismatch, greet.get_result, total.enqueue([1]).id)

    def test_what_could_never_run_is_refused(self):
        self.assertRaises(TypeError, total.enqueue, object())
        self.assertRaisesMessage(exceptions.TaskException, "so that workers know it", inline.using, backend="default")
        testing.assert_not_submitted()

    async def test_the_async_forms_work(self):
        result = await greet.aenqueue("Cy")
        assert (await greet.aget_result(result.id)).args == ["Cy"]


class CeleryTasks(TestCase):
    def test_a_plain_celery_task_runs_and_its_result_can_be_read(self):
        result = double.delay(4)
        testing.drain()
        assert result.get(timeout=1) == 8
