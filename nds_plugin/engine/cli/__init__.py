"""The `nds` command. It only parses and prints; its modules import the engine lazily, so help is instant."""

import sys
from io import TextIOWrapper

import typer

from nds_plugin.engine.cli import demo, maps, prescriptions, scouting, season, training
from nds_plugin.engine.cli.parsing import spread_dates
from nds_plugin.engine.process import tune_process
from nds_plugin.jobs.errors import NdsError

app = typer.Typer(
    help="Maps crop nutrient deficiency stress from aerial flights, and writes prescriptions for sprayers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (maps, scouting, prescriptions, season, demo, training):
    app.add_typer(commands.app)


def main(arguments: list[str] | None = None) -> None:
    """Runs a command. Bad input ends it with one line and the status 2."""
    tune_process()
    if isinstance(sys.stdout, TextIOWrapper):  # on Windows, a redirected one cannot spell every path
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(spread_dates(sys.argv[1:] if arguments is None else arguments), prog_name="nds")
    except NdsError as error:
        typer.echo(error, err=True)
        sys.exit(2)
