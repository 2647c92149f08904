import psutil
import requests

from taskhub.cli.exits import Exit
from tasks import add
from tests.servers import free_port, is_listening, wait_for
from tests.task_types.basic import fail


def test_flower_shows_workers_and_tasks_by_type_behind_a_login(cluster):
    flower = cluster.start("flower", f"--port={(port := free_port())}")
    worker = cluster.run()
    wait_for(lambda: is_listening(port), "Flower to listen")
    assert [c.laddr.ip for c in psutil.Process(flower.pid).net_connections() if c.status == "LISTEN"] == ["127.0.0.1"]
    login = tuple((cluster.folder / "home" / "flower_login").read_text().strip().split(":"))

    def get(path, auth=login):
        return requests.get(f"http://127.0.0.1:{port}/{path}", auth=auth, timeout=60)

    assert [get(path, None).status_code for path in ("", "tasks", "api/workers")] == [401] * 3
    wait_for(lambda: worker.name in get("api/workers?refresh=1").json(), "Flower to show the worker")
    wait_for(lambda: add.delay(1, 2).get(timeout=30) and get("api/tasks").json(), "Flower to turn events on")
    failing = fail.delay(permanent=True)

    def shown():
        return {(task["name"], task["state"], task["worker"]) for task in get("api/tasks").json().values()}

    expected = {("add", "SUCCESS", worker.name), ("fail", "FAILURE", worker.name)}
    wait_for(lambda: add.delay(1, 2).get(timeout=30) and expected <= shown(), "Flower to show the tasks")
    assert get(f"api/task/info/{failing.id}").json()["name"] == "fail"
    assert requests.post(f"http://127.0.0.1:{port}/api/worker/shutdown/{worker.name}", auth=login).status_code == 403


def test_flower_refuses_what_it_would_misread(folder):
    assert "no option '--basicauth" in folder.call("flower", "--basicauth=a:b", code=Exit.REFUSED).stderr
    assert "no password" in folder.call("flower", code=Exit.MISCONFIGURED, FLOWER_BASIC_AUTH="admin:").stderr
