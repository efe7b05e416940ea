#!/usr/bin/env python
"""Django's own commands. They read the environment that docs/operation.md describes."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    execute_from_command_line()
