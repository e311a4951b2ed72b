"""``opsrt explain``, which reports how a call is compiled."""

import typer

import opsrt
from opsrt.cli import array_files, targets, terminal
from opsrt.cli.arguments import make_invoker


def explain_target(
    context: typer.Context, target: str, format: array_files.FormatOption = None
) -> None:
    """Report how a call is compiled: opsrt explain TARGET INPUT... [--NAME VALUE]...

    TARGET and INPUT are those of opsrt run. The report lists the loops, the library calls, the
    intermediate buffers, and each part that is not compiled.
    """
    invoker = make_invoker(target, targets.load_target(target, format), format)
    args, kwargs = invoker.parse_tokens(*invoker.split_tokens(context.args))
    report = opsrt.explain(invoker.function, *args, **kwargs)
    print(*map(terminal.escape_text, [*invoker.notes, *str(report).split("\n")]), sep="\n")
