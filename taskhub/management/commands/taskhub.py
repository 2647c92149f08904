import argparse
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import click
from django.core.management.base import BaseCommand, CommandError, CommandParser

from taskhub.cli import main


class Command(BaseCommand):
    help = "Runs taskhub's commands on this project's database and Celery app."
    requires_system_checks = []

    def run_from_argv(self, argv: list[str]) -> None:
        # Django has applied these two already.
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--settings")
        parser.add_argument("--pythonpath")
        main(parser.parse_known_args(argv[2:])[1], prog_name="manage.py taskhub")

    def print_help(self, prog_name: str, subcommand: str) -> None:
        self.run_from_argv([prog_name, subcommand, "--help"])

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("args", nargs=argparse.REMAINDER)

    def handle(self, *args: str, **options: Any) -> None:
        """For `call_command`."""
        try:
            with redirect_stdout(self.stdout._out), redirect_stderr(self.stderr._out):
                code = main(args, prog_name="manage.py taskhub", standalone_mode=False)
        except click.ClickException as error:
            raise CommandError(error.format_message(), returncode=error.exit_code) from error
        if code:
            raise CommandError(f"`taskhub {args[0]}` ended with exit code {code}.", returncode=code)
