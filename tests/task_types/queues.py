from taskhub import DeadLetterPolicy, current, messages, publish, task
from tests.harness import ledger

QUICK = {"max_retries": 2, "backoff": {"initial": 0.2, "jitter": 0}}


def _handle(text):
    ledger.write("start", text)
    if text.startswith("fail"):
        raise ValueError(text)
    return text


@task(name="queues.kept", **QUICK)
def kept(text: str):
    return _handle(text)


@task(name="queues.expiring", dead_letters=DeadLetterPolicy(action="expire", after=2), **QUICK)
def expiring(text: str):
    return _handle(text)


@task(name="queues.returning", dead_letters={"action": "replay", "after": "2s", "rounds": 1}, **QUICK)
def returning(text: str):
    return _handle(text)


@task(name="queues.save", atomic=True, **QUICK)
def save(text: str):
    from django.contrib.auth.models import Group

    Group.objects.create(name=text)
    publish("saved", {"text": text})
    return _handle(text)


@task(name="queues.paint")
def paint(color: str, coats: int = 1):
    return {"color": color, "coats": coats, "message": messages.received()._asdict()}


@task(name="queues.login", public=True, secret="password", queue_from="region")
def login(user: str, password: str, region: str = "default"):
    return current().attempt
