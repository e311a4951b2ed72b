"""The ``opsrt`` command."""

import sys

from opsrt.cli.commands import app
from opsrt.cli.terminal import USER_ERRORS, format_error


def main() -> None:
    try:
        app(prog_name="opsrt")
    except USER_ERRORS as error:
        sys.exit(format_error(error))
