import sys

import pytest
from PIL import Image

from opsrt.cli import main
from tests.cli.samples import RGB


@pytest.fixture
def run_cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in a directory with ``in.png``; returns its exit status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Image.fromarray(RGB).save("in.png")

    def run_command(command_line, *extra_arguments):
        monkeypatch.setattr(sys, "argv", ["opsrt", *command_line.split(), *extra_arguments])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, "".join(capsys.readouterr())

    return run_command
