import logging
import os
import secrets
from collections.abc import Sequence

import click

from taskhub.cli import home, installation, output, project
from taskhub.cli.exits import Exit, Failure

# Read-only, because Flower's buttons act on messages: they would leave no audit line, and a revoke would do nothing.
_DEFAULTS = {"FLOWER_ADDRESS": "127.0.0.1", "FLOWER_READ_ONLY": "true"}


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def command(options: tuple[str, ...]) -> None:
    """Watch workers in Flower. Takes Flower's options, written as --port=5555.

    It listens on 127.0.0.1 unless --address says otherwise, and always asks for a login: FLOWER_BASIC_AUTH
    (NAME:PASSWORD), Flower's OAuth options, or else one that it generates into the home folder.
    """
    project.setup()
    project.check_broker_settings()
    project.load_types()
    watch(options)


def watch(options: Sequence[str]) -> None:
    from flower import command as flower
    from tornado import options as tornado

    from taskhub.celery.decorator import installed_app

    for option in options:
        if not (option.startswith("--") and flower.is_flower_option(option)):  # Flower would pass over it in silence
            raise Failure(f"Flower has no option {option!r}. Write its options as --port=5555.", Exit.REFUSED)
    for name, value in _DEFAULTS.items():
        os.environ[name] = os.environ.get(name) or value
    try:
        flower.apply_env_options()
        flower.apply_options("flower", options)
    except (tornado.Error, ValueError, OSError) as error:
        raise Failure(f"Flower's options cannot be read: {error}.", Exit.REFUSED) from error
    logins = [login for login in tornado.options.basic_auth or () if login]
    if any(not login.partition(":")[2] for login in logins):
        raise Failure("Flower's login has no password. Write it as NAME:PASSWORD.", Exit.MISCONFIGURED)
    if not logins and not tornado.options.auth:
        options = [*options, f"--basic-auth={_generated_login()}"]
    logging.getLogger("flower.inspector").setLevel(logging.ERROR)  # it warns eight times when no worker is up yet
    address = f"{tornado.options.address}:{tornado.options.port}"
    logging.getLogger("taskhub.flower").info("Flower starts on %s.", tornado.options.unix_socket or address)
    try:
        installed_app().start(["--quiet", "flower", *options])
    except OSError as error:
        raise Failure(f"Flower cannot listen on {address}: {error.strerror}. Choose another --port.") from error


def _generated_login() -> str:
    if not installation.is_standalone():
        raise Failure("Flower needs a login. Set FLOWER_BASIC_AUTH to NAME:PASSWORD.", Exit.MISCONFIGURED)
    file = home.path("flower_login")
    if not file.exists():
        home.write_private(file, f"admin:{secrets.token_urlsafe(16)}\n")
    output.note(f"Flower's login is in {file}. Set FLOWER_BASIC_AUTH to choose your own.")
    return file.read_text().strip()
