"""The dispatcher process: its threads, and their start and clean stop."""

import gc
import logging
import signal
import threading

from taskhub.celery import types
from taskhub.celery.decorator import installed_app
from taskhub.dispatcher import dead_letters, retention, schedules
from taskhub.dispatcher.courier import Courier
from taskhub.dispatcher.inbox import Inbox
from taskhub.dispatcher.leadership import Leadership
from taskhub.dispatcher.relay import Relay
from taskhub.dispatcher.rescue import rescue
from taskhub.dispatcher.rounds import Rounds
from taskhub.dispatcher.service import Service
from taskhub.dispatcher.upkeep import Duty, Upkeep

log = logging.getLogger(__name__)

_STOP_SECONDS = 5


def duties() -> list[Duty]:
    return [Duty(rescue, 1), *retention.duties(), *dead_letters.DUTIES, *schedules.DUTIES]


def services(stopping: threading.Event) -> list[Service]:
    leadership, broker = Leadership(), installed_app().connection_for_write()
    courier, inbox = Courier(leadership, stopping, broker), Inbox(leadership, stopping, broker)
    return [
        Rounds(leadership, stopping, courier),
        courier,
        inbox,
        Relay(leadership, stopping, broker, inbox),
        dead_letters.Undertaker(leadership, stopping),
        Upkeep(leadership, stopping, duties()),
    ]


def run() -> None:
    """Dispatch, or stand by, until SIGTERM or Ctrl+C."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    types.known()
    gc.freeze()  # spares each full collection a walk through all of Django
    threads = services(stopping)
    for thread in threads:
        thread.start()
    log.info("Dispatcher started.")
    stopping.wait()
    for thread in threads:
        thread.join(_STOP_SECONDS / len(threads))
    log.info("Dispatcher stopped.")
