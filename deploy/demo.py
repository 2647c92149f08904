"""Walks through taskhub's features against a running instance, checking each. It needs only the standard library.

After `make up` it finds the address and a key in .env. For another instance, set TASKHUB_URL, and TASKHUB_API_KEY to
an operator's key. It works as the tenants demo-a, demo-b and demo-limited, and revokes their keys when it ends.
"""

import argparse
import json
import os
import sys
import time
import uuid
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import generate_env

PATIENCE_SECONDS = 120


class Failed(Exception):
    pass


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


def say(text: str) -> None:
    print(f"   {text}", flush=True)


@dataclass
class Caller:
    url: str
    key: str

    def request(self, method: str, path: str, body: Any = None) -> tuple[int, Any]:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        try:
            try:
                response = urlopen(Request(self.url + path, data, headers, method=method), timeout=60)
            except HTTPError as refusal:
                response = refusal
            with response:
                return response.status, json.load(response)
        except (OSError, ValueError) as error:
            raise Failed(f"taskhub does not answer at {self.url} ({error}). Start it, or set TASKHUB_URL.") from None

    def call(self, method: str, path: str, body: Any = None) -> Any:
        status, answer = self.request(method, path, body)
        expect(status < 300, f"{method} {path} answered {status}: {answer.get('message')}")
        return answer

    def run(self, count: int = 1, **submission: Any) -> list[dict[str, Any]]:
        """Submit tasks, and return them once they have finished."""
        receipts = self.call("POST", "/api/tasks/bulk", {"tasks": [submission] * count})["tasks"]
        deadline, paths = time.monotonic() + PATIENCE_SECONDS, [f"/api/tasks/{each['id']}" for each in receipts]
        for path in paths:
            while self.request("GET", f"{path}/result?wait=10")[0] == 202:
                if time.monotonic() > deadline:
                    raise Failed(f"{path} did not finish: {self.call('GET', path)['waitingOn']}")
        return [self.call("GET", path) for path in paths]


class Tour(ExitStack):
    def __init__(self, operator: Caller) -> None:
        super().__init__()
        self.operator = operator

    def start(self) -> None:
        role = self.operator.call("GET", "/api/me")["role"]
        expect(role == "operator", "The demo takes an operator's key. `taskhub key create --operator` makes one.")
        _, health = self.operator.request("GET", "/health")
        expect(health["status"] == "ok", " ".join(health["problems"]))
        self.owner, self.outsider = self._tenant("demo-a"), self._tenant("demo-b")

    def _tenant(self, name: str, **limits: Any) -> Caller:
        if self.operator.request("GET", f"/api/tenants/{name}")[0] == 404:
            self.operator.call("POST", "/api/tenants", {"name": name})
        self.operator.call("PATCH", f"/api/tenants/{name}", {"rate": None, "concurrency": None, **limits})
        key = self.operator.call("POST", "/api/keys", {"tenant": name, "label": "make demo"})
        self.callback(self.operator.call, "DELETE", f"/api/keys/{key['prefix']}")
        return Caller(self.operator.url, key["key"])

    def success(self) -> None:
        """A task succeeds"""
        (task,) = self.owner.run(type="add", payload={"a": 2, "b": 3})
        expect(task["result"] == 5, f"add(2, 3) ended as {task['status']}, with {task['result']}.")
        say(f"add(2, 3) = {task['result']}, as task {task['id']}")

    def death(self) -> None:
        """A failing task is retried with backoff, and then becomes a dead letter"""
        (task,) = self.owner.run(type="demo", payload={"shouldFail": True, "seconds": 0}, maxRetries=2)
        lines = self.owner.call("GET", f"/api/tasks/{task['id']}/events")["results"]
        for line in lines:
            say(f"{(moment(line['at']) - moment(lines[0]['at'])).total_seconds():5.1f} s  {line['event']}")
        expect((task["status"], task["attempts"]) == ("dead", 3), f"It is {task['status']} after {task['attempts']}.")
        letters = self.owner.call("GET", "/api/dlq")["results"]
        expect(task["id"] in [letter["id"] for letter in letters], "It is not in the dead-letter queue.")
        say(f"It waits in the dead-letter queue: {task['error']['message']}")

    def repeated_key(self) -> None:
        """A repeated idempotency key makes one task"""
        body = {"type": "reverse", "payload": {"text": "once"}, "idempotencyKey": f"demo-{uuid.uuid4()}"}
        first, second = (self.owner.call("POST", "/api/tasks", body) for _ in range(2))
        expect(second["id"] == first["id"] and second["deduplicated"], "The second submit made another task.")
        say(f"Both submits answered with {first['id']}")
        status, refusal = self.owner.request("POST", "/api/tasks", {**body, "payload": {"text": "twice"}})
        expect(status == 409, f"The same key with another payload answered {status}.")
        say(f"With another payload, 409: {refusal['message']}")

    def rate_limit(self) -> None:
        """A tenant that may submit 5 tasks a minute is refused the next"""
        limited = self._tenant("demo-limited", rate="5/m")
        statuses: list[int] = []
        while 429 not in statuses:
            expect(len(statuses) <= 10, f"Nothing was refused: {statuses}.")  # a new minute may begin on the way
            status, answer = limited.request("POST", "/api/tasks", {"type": "add", "payload": {"a": 1, "b": 1}})
            statuses.append(status)
        say(f"{' '.join(map(str, statuses))}: {answer['message']}")

    def running_limit(self) -> None:
        """A tenant that may run 2 tasks at once submits 6"""
        tasks = self._tenant("demo-limited", concurrency=2).run(6, type="sleep", payload={"seconds": 0.5})
        expect(all(task["status"] == "succeeded" for task in tasks), "Some did not succeed.")
        spans = [(task["startedAt"], task["finishedAt"]) for task in tasks]
        most = max(sum(start <= instant < end for start, end in spans) for instant, _ in spans)
        expect(most <= 2, f"{most} ran at once.")
        say(f"All 6 succeeded, and at most {most} ran at once")

    def isolation(self) -> None:
        """One tenant can neither see nor change another's task"""
        (task,) = self.owner.run(type="reverse", payload={"text": "private"})
        for method, path in (("GET", ""), ("GET", "/result"), ("POST", "/retry"), ("DELETE", "")):
            status, _ = self.outsider.request(method, f"/api/tasks/{task['id']}{path}")
            expect(status == 404, f"{method} of another tenant's task{path} answered {status}.")
            say(f"{method} /api/tasks/<id>{path}: {status}")
        listed = self.outsider.call("GET", "/api/tasks")["results"]
        expect(all(each["tenant"] == "demo-b" for each in listed), "Its list holds another tenant's tasks.")

    def spreading(self) -> None:
        """Tasks spread over the workers"""
        listed = self.operator.call("GET", "/api/workers")["results"]
        workers = {each["name"] for each in listed if each["consuming"] and "default" in each["queues"]}
        ran: Counter[str] = Counter()
        while workers - ran.keys() and sum(ran.values()) < 20 * len(workers):
            ran.update(task["worker"] for task in self.owner.run(4 * len(workers), type="sleep", payload=0.5))
        for name, n in sorted(ran.items()):
            say(f"{name} ran {n}")
        if len(workers) == 1:
            say('There is only one worker. `make up ARGS="--scale worker=3"` starts more.')
        else:
            expect(len(ran) > 1, f"Of {len(workers)} workers, only one ran anything.")


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    url = os.environ.get("TASKHUB_URL", "").strip().rstrip("/") or generate_env.address()
    key = os.environ.get("TASKHUB_API_KEY", "").strip() or generate_env.read().get("OPERATOR_KEY", "")
    expect(key, "Set TASKHUB_API_KEY to an operator's key (`taskhub key create --operator`), or run `make up`.")
    expect(url.startswith(("http://", "https://")), f"TASKHUB_URL={url} must start with http:// or https://.")
    with Tour(Caller(url, key)) as tour:
        tour.start()
        steps = [tour.success, tour.death, tour.repeated_key, tour.rate_limit]
        for number, step in enumerate([*steps, tour.running_limit, tour.isolation, tour.spreading], 1):
            print(f"\n{number}. {step.__doc__}", flush=True)
            step()
    print(f"\nEvery step passed. The tasks are on the dashboard: {url}/")


if __name__ == "__main__":
    try:
        main()
    except Failed as failure:
        sys.exit(f"The demo failed. {failure}")
