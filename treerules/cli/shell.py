"""Finds the command, runs it, and turns whatever stops it into a message and an exit code."""

import errno
import io
import os
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from inspect import Signature, signature
from keyword import iskeyword
from typing import Annotated, Any

import typer

from treerules import __version__
from treerules.cli.judge_options import Judging
from treerules.cli.output import emit, error, note
from treerules.cli.read_options import read_options
from treerules.model.errors import TreeRulesError, TreeRulesWarning
from treerules.support.libraries import MissingLibraryError, naming_missing_libraries

BAD_INPUT = 2
BROKEN_PIPE = 141  # what a shell reports for a program that SIGPIPE ended

# Each is the function `command` in the module of its name, imported only when it runs.
COMMANDS = {
    "learn": "Learn rules from a table.",
    "eval": "Measure rules on labelled rows.",
    "predict": "Add the outcome, rule and confidence to each row of a table.",
    "explain": "Show why one record gets its outcome.",
    "fmt": "Format rule files.",
    "check": "Find faults in a rule file.",
    "drift": "Find shifts between new rows and those that the rules were measured on.",
    "diff": "Show what changes between two rule files.",
    "prune": "Prune and rank hand-written rules against data.",
    "suggest": "List the edits that would help most.",
    "export": "Translate rules to SQL, code and other formats.",
    "import": "Make a rule file from SQL, DMN or a workbook.",
    "report": "Write an HTML report on rules and data.",
    "edit": "Edit rules in the browser, beside their effect on data.",
    "compare": "Compare rules with other models on a table.",
    "serve": "Serve decisions over HTTP.",
}
# A command's parameter of such a name stands for a group of options: the arguments of what makes its value.
_GROUPS: dict[str, Callable[..., Any]] = {"reading": read_options, "judging": Judging}


def run(arguments: list[str] | None) -> int:
    _make_pipes_exact()
    first = (sys.argv[1:] if arguments is None else arguments)[:1]
    try:
        with naming_missing_libraries():
            app = _application(first[0] if first else None)
    except MissingLibraryError as problem:
        error(str(problem))
        return BAD_INPUT
    with warnings.catch_warnings():
        warnings.simplefilter("default", TreeRulesWarning)
        warnings.showwarning = lambda message, *_, **__: note(str(message))
        try:
            app(args=arguments, prog_name="treerules")
        except SystemExit as stop:
            return int(stop.code or 0)
    return 0


def _application(chosen: str | None) -> typer.Typer:
    # Plain help and errors: they start faster, and no text of the user's is read as markup.
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback()(_program)
    if chosen in COMMANDS:
        module = f"{chosen}_" if iskeyword(chosen) else chosen
        app.command(chosen)(_guarded(import_module(f"treerules.cli.{module}").command))
    else:
        for name, summary in COMMANDS.items():
            app.command(name, help=summary)(_misplaced)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        emit(f"treerules {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn readable IF-THEN rules from a table, save them as text, edit them and run them.

    Exit codes: 0 for success, 1 for findings, 2 for bad input.
    """


def _misplaced() -> None:
    raise typer.BadParameter("the command must be the first argument.")


def _guarded(command: Callable[..., Any]) -> Callable[..., None]:
    """The command as Typer is to see it, with the options of each group in place of the group's parameter."""
    own = signature(command).parameters
    groups = {name: signature(make).parameters for name, make in _GROUPS.items() if name in own}

    @wraps(command)
    def guarded(**options: Any) -> None:
        try:
            try:
                with naming_missing_libraries():
                    for name, group in groups.items():
                        options[name] = _GROUPS[name](**{option: options.pop(option) for option in group})
                    command(**options)
            finally:
                sys.stdout.flush()
        except (TreeRulesError, OSError, MemoryError) as problem:
            if _is_closed_pipe(problem):
                _discard_output()
                raise typer.Exit(BROKEN_PIPE) from None
            error(_describe(problem))
            try:
                sys.stdout.flush()
            except OSError:
                _discard_output()
            raise typer.Exit(BAD_INPUT) from None

    parameters = [each for name in own for each in groups.get(name, {name: own[name]}).values()]
    guarded.__dict__["__signature__"] = Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    guarded.__annotations__ = {each.name: each.annotation for each in parameters}
    return guarded


def _is_closed_pipe(problem: Exception) -> bool:
    """Windows reports it as EINVAL, which it also gives for a bad file name."""
    nameless = isinstance(problem, OSError) and problem.errno == errno.EINVAL and problem.filename is None
    return isinstance(problem, BrokenPipeError) or (nameless and sys.platform == "win32" and not sys.stdout.isatty())


def _describe(problem: Exception) -> str:
    if isinstance(problem, MemoryError):
        return "There is not enough memory for this job."
    if isinstance(problem, OSError) and problem.strerror:
        return f"{problem.filename}: {problem.strerror}." if problem.filename else f"{problem.strerror}."
    return str(problem)


def _discard_output() -> None:
    """Python flushes standard output as it exits, which would fail a second time."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _make_pipes_exact() -> None:
    """Rules redirected into a file must be UTF-8 whatever the locale, and keep their line ends on Windows too."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
        if not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
