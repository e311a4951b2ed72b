"""The table of subcommands. Each is a function whose signature declares its options."""

import typer

from opsrt.cli import explain_command, export_command, op_commands, run_command, tensor_commands

app = typer.Typer(
    help="Run, inspect and check opsrt's ops.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# For a command that passes the tokens it does not know to ``Invoker.split_tokens``.
_ACCEPT_TARGET_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}

app.command("list")(op_commands.list_ops)
app.command("show")(op_commands.show_op)
app.command("run", context_settings=_ACCEPT_TARGET_ARGUMENTS)(run_command.run_target)
app.command("explain", context_settings=_ACCEPT_TARGET_ARGUMENTS)(explain_command.explain_target)
app.command("export")(export_command.export_target)
app.command("check")(op_commands.check_ops)
app.command("inspect")(tensor_commands.inspect_file)
app.command("convert")(tensor_commands.convert_file)
