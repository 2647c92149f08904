"""Loaded only by the processes of the tests that name it, since a dispatcher acts on whatever is declared."""

from taskhub import schedule, subscribe
from tests.task_types import queues

subscribe(queues.kept, "texts", "kept")
subscribe(queues.expiring, "texts", "expiring")
subscribe(queues.returning, "texts", "returning")
subscribe("queues.save", "texts", "save")
subscribe(queues.paint, "paints", "paint.*")
subscribe(queues.paint, "paints", ["#.urgent"])

schedule("yearly echo", "echo", cron="@yearly", payload={"value": 1}, max_retries=0)
schedule("of no type", "no-such-type", every="1h")
