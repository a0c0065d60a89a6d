"""The command line. Each command is a module of this package, which imports what is heavy only when it runs."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any, NoReturn

import click

from optrank import __version__
from optrank.cli.output import Exit, say
from optrank.errors import OptionError, OptrankError, UnsupportedError, unknown

COMMANDS = ["fit", "predict", "plot", "sample", "solve", "solvers", "compare", "report", "reproduce"]


class Commands(click.Group):
    """Loads commands on demand, and turns a user's mistake into a message and an exit code."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        # A fifth of a short command would go on searching the libraries for garbage, as they load and at exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        return super().__call__(*arguments, **keywords)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(unknown("command", cmd_name, COMMANDS))
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a console's code page may lack a name's letters
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: say(f"Warning: {message}")
                result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has what it wanted, as after `| head`. Python would complain again in its last flush.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(Exit.OK)
        except KeyboardInterrupt:
            say("Interrupted.")
            ctx.exit(128 + signal.SIGINT)
        except OptionError as error:
            fail(error, Exit.USAGE)
        except UnsupportedError as error:
            fail(error, Exit.REFUSED)
        except OptrankError as error:
            fail(error, Exit.FAILED)
        except MemoryError:
            fail("There is not enough memory for this input.", Exit.FAILED)
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}." if error.filename else error, Exit.FAILED)
        return result


def fail(message: object, code: Exit) -> NoReturn:
    say(f"Error: {message}")
    sys.exit(code)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="optrank %(version)s")
def main() -> None:
    """Rank rows, group categories, and solve and compare optimization models on any solver.

    \b
    Examples:
      optrank fit ranker leads.csv --target bought --out model.json
      optrank predict model.json new.csv > scored.csv
      optrank solve plan.mps --time-limit 60
      optrank compare

    \b
    Exit codes:
      0  done                          3  no solution, or runs that disagree
      1  a file cannot be used         4  the solver or method refuses the model
      2  a wrong command or option   130  interrupted
    """
