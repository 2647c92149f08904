import click

from taskhub.cli import output, project


@click.command()
@click.option("--bind", default="127.0.0.1:8080", show_default=True, metavar="HOST:PORT")
def command(bind: str) -> None:
    """Serve the API, the dashboard and the admin."""
    project.setup()
    project.load_types()
    project.check_project()
    if outage := project.database_outage():
        output.note(f"{outage.message} Serving all the same, so that /health can say so.")
    project.disconnect()
    from taskhub.standalone.server import serve

    serve(bind)
