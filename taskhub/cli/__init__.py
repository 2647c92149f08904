"""The `taskhub` command."""

import click

from taskhub import standalone


@click.group()
def main() -> None:
    """Durable background tasks."""
    standalone.setup()


@main.command()
def migrate() -> None:
    """Create or upgrade the tables."""
    from django.core.management import call_command

    call_command("migrate", interactive=False, verbosity=0)


@main.command()
def dispatcher() -> None:
    """Send due tasks to the broker."""
    from taskhub.dispatcher import process

    process.run()


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def worker(options: tuple[str, ...]) -> None:
    """Run tasks. Takes Celery's worker options."""
    from django.conf import settings

    from taskhub.celery.decorator import installed_app

    level = settings.TASKHUB_LOG_LEVEL
    installed_app().worker_main(["worker", "--without-mingle", "--without-gossip", "-l", level, *options])
