#!/usr/bin/env python
"""Django's own commands, for the standalone service."""

import os
import sys

from django.core.management import execute_from_command_line

from taskhub.standalone import SETTINGS

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", SETTINGS)
    execute_from_command_line(sys.argv)
