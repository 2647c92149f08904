"""The `taskhub` command. It imports only the module of the command that was asked for."""

import pkgutil
from importlib import import_module
from typing import Any

import click

import taskhub
from taskhub.cli import commands, faults, project
from taskhub.cli.exits import Exit, Failure
from taskhub.errors import TaskhubError, suggestion


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__) if module.name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in (names := self.list_commands(ctx)):
            ctx.fail(f"There is no command {cmd_name!r}.{suggestion(cmd_name, names)}")
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(Exit.INTERRUPTED)
        except TaskhubError as error:
            raise Failure(str(error), Exit.REFUSED) from error
        except Exception as error:
            if failure := faults.explain(error):
                raise failure from error
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(taskhub.__version__, prog_name="taskhub")
def main() -> None:
    """Durable background tasks. Start with `taskhub dev`.

    Commands use the database directly, or HTTP if TASKHUB_URL and TASKHUB_API_KEY are set.
    """
    project.read_env()
