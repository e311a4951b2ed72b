"""Terminal output. Text from files and users is escaped, so it cannot inject control sequences."""

import sys
from collections.abc import Callable, Iterator, Sequence

import typer

from opsrt.errors import OpError

# The errors that are reported in one line, without a traceback.
USER_ERRORS = (OpError, OSError, ImportError, MemoryError)

_MAX_COLUMN_WIDTH = 60


def escape_text(text: str) -> str:
    return text if text.isprintable() else ascii(text)


def format_error(error: BaseException, prefix: str = "") -> str:
    message = " ".join(str(error).split()) or type(error).__name__
    return f"opsrt: {escape_text(message if message.startswith(prefix) else prefix + message)}"


def print_table(rows: Sequence[Sequence[str]]) -> None:
    rows = [list(map(escape_text, row)) for row in rows]
    widths = [min(max(map(len, column)), _MAX_COLUMN_WIDTH) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def track_progress[T](items: Sequence[T], get_label: Callable[[T], str]) -> Iterator[T]:
    """Yield ``items``, with a progress bar and the time remaining if stderr is a terminal."""
    with typer.progressbar(
        items,
        item_show_func=lambda item: None if item is None else escape_text(get_label(item)),
        show_pos=True,
        hidden=not sys.stderr.isatty(),
        file=sys.stderr,
    ) as progress_bar:
        yield from progress_bar
