"""How the program ends: with the command's status, or with one line for whatever stopped it."""

import atexit
import gc
import json
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

import click

from importer.errors import BackfillError

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # As shells report the two signals.


class OutputError(BackfillError):
    """Our own output could not be written."""


class PipeClosedError(OutputError):
    exit_status = _PIPE_CLOSED


class Program(click.Group):
    def main(self, args: Sequence[str] | None = None, *rest: Any, **settings: Any) -> NoReturn:
        _tune_the_process()
        as_json = "--json" in (sys.argv if args is None else args)
        settings["standalone_mode"] = False  # Or click would print errors itself, unredacted and on several lines.
        try:
            sys.exit(super().main(args, *rest, **settings))
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(error.exit_code)
        except click.ClickException as error:
            _stop(_with_remedy(error), error.exit_code, as_json)
        except OutputError as error:
            # Python would try once more to write what is left, and print a traceback when that fails.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            _stop(str(error), error.exit_status, as_json=False)
        except BackfillError as error:
            _stop(str(error), error.exit_status, as_json)
        except (click.Abort, KeyboardInterrupt):
            _stop_at_once(as_json)
        except Exception:
            _stop("This is a bug. Please report it with the traceback above.", 1, as_json, traceback.format_exc())


def _tune_the_process() -> None:
    """Settings that a library must leave to its host. Together they save a fifth of a short command's time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Or numpy starts a thread for each core, to no use here.
    gc.set_threshold(100_000)  # Little of what we make is garbage in cycles.
    atexit.register(gc.freeze)  # Nor is it worth looking for any at the end.


def _with_remedy(error: click.ClickException) -> str:
    context = getattr(error, "ctx", None)
    message = error.format_message()
    return f"{message} See `{context.command_path} --help`." if context else message


def _stop_at_once(as_json: bool) -> NoReturn:
    """It imports nothing: Ctrl-C may have cut an import short, and numpy cannot be loaded twice."""
    message = "Interrupted. Run the same command again to complete the work."
    with suppress(OSError):
        click.echo(f"Error: {message}", err=True)
        if as_json:
            click.echo(_as_json(message, _INTERRUPTED))
    sys.exit(_INTERRUPTED)


def _as_json(message: str, status: int) -> str:
    return json.dumps({"error": message, "exit_status": status})


def _stop(message: str, status: int, as_json: bool, details: str = "") -> NoReturn:
    from importer.cli import terminal
    from importer.story import wording

    with suppress(OutputError):  # There may be nowhere left to say it.
        terminal.err.lines([line] for line in details.splitlines())
        terminal.err.line(("Error: ", "bold red"), message)
        if as_json:
            terminal.out.raw(_as_json(wording.line(message), status))
    sys.exit(status)
