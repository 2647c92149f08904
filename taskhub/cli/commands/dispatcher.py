import logging

import click

from taskhub.cli import project


@click.command()
def command() -> None:
    """Send due tasks to the broker. Run any number: one leads, and the others stand by."""
    project.load_for_service()
    from taskhub.dispatcher import process

    _be_heard()
    process.run()


def _be_heard() -> None:
    """Django's default logging drops all but warnings, and a silent process looks hung."""
    log = logging.getLogger("taskhub")
    if not log.hasHandlers():
        log.addHandler(handler := logging.StreamHandler())
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        log.setLevel(log.level or logging.INFO)
