from collections.abc import Sequence

import click

from taskhub.cli import project


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def command(options: tuple[str, ...]) -> None:
    """Run tasks. Takes Celery's worker options."""
    if "--help" in options:
        project.setup()
    else:
        project.load_for_service()
    work(options)


def work(options: Sequence[str], quiet: bool = False) -> None:
    from django.conf import settings

    from taskhub.celery.decorator import installed_app

    level = getattr(settings, "TASKHUB_LOG_LEVEL", "INFO")
    quiet = quiet or getattr(settings, "TASKHUB_LOG_FORMAT", "") == "json"  # Celery's banner is not a log record
    defaults = ["--without-mingle", "--without-gossip", "--loglevel", level]
    installed_app().worker_main([*(["--quiet"] if quiet else []), "worker", *defaults, *options])
