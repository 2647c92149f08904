from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser
from drf_spectacular.renderers import OpenApiYamlRenderer

from taskhub.api import openapi


class Command(BaseCommand):
    help = "Write the OpenAPI document, from the code."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", nargs="?", type=Path, default=Path("api/openapi.yaml"))

    def handle(self, file: Path, **_: Any) -> None:
        file.write_bytes(OpenApiYamlRenderer().render(openapi.document()))  # type: ignore[no-untyped-call]
