import click

from taskhub.cli import installation, output, project


@click.command()
def command() -> None:
    """Create or upgrade the tables."""
    migrate()
    output.note(f"The database ({installation.database_name()}) is up to date.")


def migrate() -> None:
    project.setup()
    project.check_project()
    from django.core.management import call_command

    from taskhub import conf

    only = [] if installation.is_standalone() else ["taskhub"]  # a host migrates its own apps when it chooses to
    call_command("migrate", *only, database=conf.settings().database, interactive=False, verbosity=0)
