"""Results go to standard output; notes, errors and progress to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def terminal_safe(text: str) -> str:
    """`text` with the characters that a terminal would obey spelt out. Line breaks and tabs stay."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def emit(text: str) -> None:
    """Print a result, ended by one line break. A pipe or file gets it exactly."""
    shown = terminal_safe(text) if sys.stdout.isatty() else text
    sys.stdout.write(shown if shown.endswith("\n") else shown + "\n")


def emit_json(result: object) -> None:
    """Print a result as strict JSON: dates as ISO text, NaN and infinities as null."""
    lenient = json.dumps(result, default=lambda value: value.isoformat())
    emit(json.dumps(json.loads(lenient, parse_constant=lambda _: None), indent=2, ensure_ascii=False))


def emit_result(result: Any, as_json: bool) -> None:
    """Print a result that has a text and a `to_dict`."""
    if as_json:
        emit_json(result.to_dict())
    else:
        emit(str(result))


def say(text: str) -> None:
    """Tell the user something that is no part of the result."""
    sys.stdout.flush()  # keeps the order where both streams share a file
    print(terminal_safe(text), file=sys.stderr)


def note(text: str) -> None:
    say(f"note: {text}")


def error(text: str) -> None:
    print(terminal_safe(f"error: {text}"), file=sys.stderr)


@contextmanager
def progress(first_step: str, shown: bool = True) -> Iterator[Callable[[str], None]]:
    """On a terminal, a spinner with the elapsed time. Yields the function that names the current step."""
    if not (shown and sys.stderr.isatty()):
        yield lambda step: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn("line"), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(terminal_safe(first_step), total=None)
        yield lambda step: display.update(task, description=terminal_safe(step))
