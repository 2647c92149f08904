"""A workflow as the API shows it."""


def statuses(client, task):
    steps = client.get(f"/api/tasks/{getattr(task, 'id', task)}/workflow").json()["steps"]
    return [(step["stage"], step["status"]) for step in steps]
