import os
import signal
from decimal import InvalidOperation
from importlib import import_module

from celery import shared_task
from django.conf import settings

task = import_module(settings.FRAMEWORK).task


@task
def total(prices, tax=0):
    return sum(prices) + tax, "EUR"


@task(priority=50, queue_name="mail")
async def greet(name):
    return f"Hello, {name}"


@task
def refuse():
    raise InvalidOperation("No.\nValueError: not this one")


@task
def crash():
    os.kill(os.getpid(), signal.SIGKILL)


@task(backend="retrying", takes_context=True)
def second_time(context, word):
    if context.attempt == 1:
        raise KeyError(word)
    return [word, context.attempt, context.task_result.id]


@task(backend="immediate")
def inline():
    pass


@shared_task
def double(number):
    return 2 * number
