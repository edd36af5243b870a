"""The command line. It imports little, so that help and usage errors are quick."""

import _thread
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import click

from evalreport.common import progress
from evalreport.common.errors import InputError, RunError
from evalreport.common.files import shipped
from evalreport.common.pipes import spool
from evalreport.common.stores import Location, is_stored, located, names_a_folder, require_local
from evalreport.common.wording import for_terminal
from evalreport.options import OPTIONS_BY_QUESTION, SPECS, addresses, flag, resolving, values
from evalreport.options.keywords import IN_THE_COMMAND
from evalreport.options.resolving import DEFAULT_OUTPUT, REPORT_SUFFIXES, check_outputs, lists_rows, resolve
from evalreport.running import child
from evalreport.running.notebook import Execution, Receipt
from evalreport.running.workspace import workspace
from evalreport.version import __version__

RUN_FAILED, BAD_INPUT, GATE_FAILED = 1, 2, 3
Command = Callable[..., None]


class Stopped(BaseException):
    """A timeout or SIGTERM. Like KeyboardInterrupt, it must get past `except Exception`."""


class TimedOut(Stopped):
    """The run passed its --timeout."""


@contextmanager
def _stoppable(timeout: float | None) -> Iterator[None]:
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        if hasattr(signal, "pthread_kill"):  # a real signal also ends a blocked read
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:
            _thread.interrupt_main(signal.SIGTERM)

    def stop(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second signal must not cut the clean-up short
        if expired.is_set():
            raise TimedOut(f"The run passed its --timeout of {timeout:g} seconds")
        raise Stopped("The run was terminated")

    timer = threading.Timer(min(timeout or 0, threading.TIMEOUT_MAX), expire)
    earlier = signal.signal(signal.SIGTERM, stop)
    if timeout:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGTERM, earlier)


def _flags(names: Sequence[str]) -> Callable[[Command], Command]:
    """Give a command the flags of these options."""

    def decorate(command: Command) -> Command:
        for name in reversed(names):
            option = SPECS[name]
            spellings = ["-o", flag(name)] if name == "output" else [flag(name)]
            text = f"{option.help} Repeatable." if option.repeatable else option.help
            add = click.option(*spellings, metavar=option.placeholder, multiple=option.repeatable, help=text)
            if option.is_switch:  # None when it is absent, so that the config still counts
                add = click.option(*spellings, is_flag=True, callback=lambda _, __, on: on or None, help=text)
            command = add(command)
        return command

    return decorate


class _ByQuestion(click.Command):
    """A command whose help lists its options under the questions that they answer."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The flags that answer no question are about the run itself, and come last."""
        flags = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        lines = {each.name: line for each in flags if (line := each.get_help_record(ctx))}
        groups = {asked: [lines.pop(name) for name in names] for asked, names in OPTIONS_BY_QUESTION.items()}
        groups["How should it run?"] = list(lines.values())
        for question, own in groups.items():
            formatter.write_paragraph()
            formatter.write_text(question)
            with formatter.indentation():
                formatter.write_dl(own)


_quiet = click.option("--quiet", is_flag=True, help="Print nothing but errors and warnings.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="evalreport")
def commands() -> None:
    """Turn a file of model predictions into a review that people can trust and act on."""


@commands.command(cls=_ByQuestion)
@click.argument("predictions", nargs=-1)
@_flags([name for name in SPECS if name != "predictions"])
@click.option(
    "--notebook",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run this notebook instead of the built-in one.",
)
@click.option(
    "-p",
    "--parameter",
    "parameters",
    nargs=2,
    multiple=True,
    metavar="NAME VALUE",
    help="Set a parameter of the notebook's own. Repeatable.",
)
@click.option("--no-notebook", is_flag=True, help="Get the same result without a kernel.")
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Give up after this long."
)
@_quiet
def build(
    notebook: Path | None,
    parameters: Sequence[tuple[str, str]],
    no_notebook: bool,
    timeout: float | None,
    quiet: bool,
    **given: Any,
) -> None:
    """Review PREDICTIONS: a file, a folder, a glob, or - for standard input.

    A file with an outcome and a model's output needs no option.

    Several files are one model each, joined by --id. With --sql, give a database's URL or env:NAME.

    Exit codes: 0 report written, 1 the run failed, 2 bad input, 3 report written and a gate failed.
    """
    options = resolve(given)
    if not options.predictions:
        raise click.UsageError("Give the predictions file, as in: evalreport build predictions.csv")
    if notebook and no_notebook:
        raise click.UsageError("--notebook and --no-notebook contradict each other. Give one.")
    if parameters and not notebook:
        raise click.UsageError("-p sets a parameter of your own notebook. Name that with --notebook.")
    outputs = list(options.output or [DEFAULT_OUTPUT])
    if given["worst"] and not lists_rows(outputs):
        raise click.UsageError("--worst needs a file for its rows, as in: -o report.html -o worst.csv")
    suffixes = REPORT_SUFFIXES if no_notebook else (*REPORT_SUFFIXES, ".ipynb")
    check_outputs(outputs, suffixes, [*options.tables, str(notebook or "")])
    os.environ[progress.SWITCH] = "1" if not quiet and progress.wanted() else "0"
    with _stoppable(timeout), workspace() as folder:
        environment = spool(options.tables, folder)
        if options.sql and isinstance(options.predictions, str):
            # papermill writes its parameters into the notebook, and the address may hold a password.
            stand_in, secret = addresses.hidden(options.predictions)
            options, environment = replace(options, predictions=stand_in), environment | secret
        if no_notebook:
            work = partial(child.build, options.given() | {"output": outputs})
            receipt = child.call(work, folder, environment, outputs, options.history)
        else:
            path = notebook or shipped("notebooks") / "report.ipynb"
            copies = [located(name) for name in outputs if name.lower().endswith(".ipynb")]
            others = [name for name in outputs if located(name) not in copies]
            run = Execution(path, options.given() | {"output": others}, folder, parameters, given["config"])
            receipt = _in_kernel(run, environment, copies)
    if not quiet:
        written = [name if is_stored(name) else os.path.normpath(name) for name in outputs]
        click.echo(f"{receipt.summary}\n\nWrote {', '.join(written)}")
    if not receipt.gates_passed:
        click.echo("A gate failed or could not be measured. The report has the details.", err=True)
        sys.exit(GATE_FAILED)


def _in_kernel(run: Execution, environment: dict[str, str], copies: list[Location]) -> Receipt:
    """Run the notebook, and keep it in these copies. One that fails is kept in any case."""
    try:
        with run.kernel(environment):
            run.execute()
            receipt = run.receipt()
            run.keep(copies)
    except (RunError, TimedOut) as error:
        cause = str(error)
        if isinstance(error, TimedOut):
            cause += f" in {run.place}."
        kept = copies or [located(os.path.splitext(run.options["output"][0])[0] + ".failed.ipynb")]  # noqa: PTH122
        with suppress(OSError, RunError):
            run.keep(kept)
            if run.executed:
                cause += f"\nThe executed notebook is in {kept[0]}"
        raise RunError(cause) from None
    return receipt


@commands.command()
@click.argument("result")
@_flags(["output", "template", "title"])
@_quiet
def render(result: str, quiet: bool, **given: object) -> None:
    """Render RESULT, a stored .json or an executed .ipynb, without its data or a kernel."""
    options = resolve(given)
    outputs = list(options.output or [DEFAULT_OUTPUT])
    check_outputs(outputs, resolving.STORED_SUFFIXES, [result])
    _write(partial(child.render, result, outputs, options.title, options.template), outputs, quiet)


def _write(work: Callable[[], str | None], outputs: list[str], quiet: bool) -> None:
    with _stoppable(timeout=None), workspace() as folder:
        account = child.call(work, folder, {}, outputs)
    if not quiet:
        click.echo(for_terminal(f"{account or ''}\nWrote {', '.join(outputs)}".strip()))


@commands.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    multiple=True,
    metavar="PATH",
    help="An .html or .pdf file, or a folder/ for a site with every report. Default index.html.",
)
@_flags(["template", "title"])
@_quiet
def overview(folders: tuple[str, ...], output: tuple[str, ...], quiet: bool, **given: object) -> None:
    """Put the --history folders of several models on one page, the worst first."""
    options, outputs = resolve(given), list(map(values.location, output or ["index.html"]))
    files = [f"{name}/index.html" if names_a_folder(name) else name for name in outputs]
    check_outputs(files, (".html", ".pdf"))
    _write(partial(child.overview, list(folders), outputs, options.title, options.template), outputs, quiet)


@commands.command()
@click.argument("folder", metavar="DIR")
@click.option("--by", required=True, metavar="NAME", help="Who accepts it.")
@click.option("--reason", required=True, metavar="TEXT", help="Why, such as the minute of a meeting.")
def accept(folder: str, by: str, reason: str) -> None:
    """Make the latest run of this --history the reference, though it failed. Its failure stays on record."""
    from evalreport.review import portfolio

    click.echo(for_terminal(portfolio.accept(folder, by, reason)))


@commands.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--quarto", is_flag=True, help="Also write report.qmd.")
def init(folder: Path, quarto: bool) -> None:
    """Copy out the notebook, templates, a config and a CI workflow. Nothing is overwritten."""
    from evalreport.running.scaffold import write_starter

    require_local(folder)
    for path, written in write_starter(folder, quarto).items():
        click.echo(f"Wrote {path}" if written else f"Kept {path}, which already exists")


def _fail(code: int, message: object) -> NoReturn:
    click.echo(f"Error: {for_terminal(str(message))}", err=True)
    sys.exit(code)


def main() -> None:
    """Run a command, and turn each expected failure into a message and an exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    os.environ[IN_THE_COMMAND] = "1"
    try:
        commands(prog_name="evalreport", windows_expand_args=False)  # a glob is ours to expand
    except InputError as error:
        _fail(BAD_INPUT, error)
    except (RunError, Stopped) as error:
        _fail(RUN_FAILED, error)
    except OSError as error:
        cause = f"{error.strerror or error}: {error.filename or ''}"
        _fail(RUN_FAILED, f"{cause}. Check the disk's space and permissions.")
    except MemoryError:
        _fail(RUN_FAILED, "Memory ran out. Try --engine stream.")
