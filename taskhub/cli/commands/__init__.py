"""One module for each command: `taskhub NAME` runs the click command or group called `command` in NAME.py.

`taskhub --help` imports them all, so they import Django and Celery only inside functions. A command calls the API
through `client.connect()`, which works with and without HTTP, or else starts with `project.load()`. It prints through
`output`, and fails by raising `exits.Failure` or a TaskhubError.
"""
