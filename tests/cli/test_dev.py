import os
import signal
import socket
import sys

import psutil
import requests

from taskhub.cli.exits import Exit
from tests.cli.dev import FIVE_LINES, Dev
from tests.servers import free_port, is_listening, wait_for

SLOW = """
@task(name="slow")
def slow():
    import os, time
    open("started", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.02)
"""


def test_a_first_session_from_start_to_ctrl_c(folder):
    (folder.folder / "tasks.py").write_text(FIVE_LINES + SLOW)
    flower = free_port()
    dev = Dev(folder, "--flower-port", str(flower))
    assert dev.follow_the_curl_line() == {"status": "succeeded", "result": 3, "error": None}
    script = "from tasks import add; print(add.delay(1, 2).get(timeout=60))"
    assert folder.call("-c", script, program=[sys.executable]).stdout == "3\n"

    listening = [c.laddr for each in dev.family for c in each.net_connections() if c.status == "LISTEN"]
    assert set(listening) == {("127.0.0.1", dev.port), ("127.0.0.1", flower)}
    assert requests.get(f"http://127.0.0.1:{flower}/api/tasks", auth=dev.login).ok
    browser, admin = requests.Session(), f"http://127.0.0.1:{dev.port}/admin/"
    form_url = browser.get(admin).url
    form = {"username": dev.login[0], "password": dev.login[1], "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    browser.post(form_url, form)
    assert browser.get(admin).url == admin

    second = folder.call("dev", "--port", str(port := free_port()), code=Exit.CONFLICT)
    assert f"(process {dev.process.pid})" in second.stderr and not is_listening(port)

    task_id = folder.call("submit", "slow").stdout.strip()
    wait_for((folder.folder / "started").exists, "the task to start")
    dev.family = psutil.Process(dev.process.pid).children(recursive=True)
    os.killpg(dev.process.pid, signal.SIGINT)  # as a terminal does
    wait_for(lambda: "Press Ctrl+C to stop at once" in dev.process.tail(), "it to wait for the task")
    (folder.folder / "go").touch()
    wait_for(lambda: not dev.process.running, "it to stop")
    assert dev.process.tail(1) == "Stopped." and "Traceback" not in dev.process.log.read_text()
    wait_for(lambda: not dev.survivors(), "its processes to be gone")
    folder.call("status", task_id, "--wait-timeout", "0")

    again = Dev(folder, "--no-flower")
    assert (again.login, again.curl[3]) == (dev.login, dev.curl[3])
    os.kill(again.process.pid, signal.SIGKILL)
    wait_for(lambda: not again.survivors(), "its processes to die with it")


def test_with_no_tasks_of_its_own_it_still_works_and_ends_with_any_of_its_parts(folder):
    (folder.folder / "tasks.py").touch()
    dev = Dev(folder, "--no-flower")
    assert dev.follow_the_curl_line()["status"] == "succeeded"
    (api,) = [each for each in psutil.Process(dev.process.pid).children() if each.net_connections()]
    api.kill()
    wait_for(lambda: not dev.process.running and not dev.survivors(), "everything to stop")
    assert "The API ended with signal 9" in dev.process.tail()


def test_a_busy_port_is_named(folder):
    with socket.create_server(("127.0.0.1", port := free_port())):
        (line,) = folder.call("dev", "--port", str(port), code=Exit.CONFLICT).stderr.splitlines()
    assert f"Port {port} " in line and "--port" in line
