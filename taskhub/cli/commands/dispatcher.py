import click

from taskhub.cli import project


@click.command()
def command() -> None:
    """Send due tasks to the broker. Run any number: one leads, and the others stand by."""
    project.load_for_service()
    from taskhub.dispatcher import process

    process.run()
