#!/usr/bin/env python
"""Django's own commands, for the installation that the environment names or else the default one."""

import os
import sys

from django.core.management import execute_from_command_line

from webapp.local.installation import Installation

if __name__ == "__main__":
    installation = Installation(None, demo=None)
    for name, value in installation.last_start().get("environment", installation.environment()).items():
        os.environ.setdefault(name, value)
    execute_from_command_line(sys.argv)
