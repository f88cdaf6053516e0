"""`treerules edit`."""

import sys
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from treerules.cli.common import CostOption, DataArgument, RulesArgument, TargetOption, parse_costs
from treerules.cli.output import emit, note, progress, say
from treerules.cli.reading import reads_data
from treerules.data.files.options import ReadOptions


@reads_data
def command(
    rules: RulesArgument,
    data: DataArgument,
    target: TargetOption = None,
    cost: CostOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    *,
    reading: ReadOptions,
) -> None:
    """Edit rules in the browser, beside their effect on labelled rows."""
    with progress(f"Reading {data}"):
        import threading
        import webbrowser

        from treerules.web.workbench.actions import Workbench
        from treerules.web.workbench.app import WorkbenchServer

        workbench = Workbench(rules, data, reading, target, partial(parse_costs, cost))
    for text in workbench.notes:
        note(text)
    # While a check runs, each numpy call of the figures waits this long for the interpreter; 5 ms would add seconds.
    sys.setswitchinterval(2e-5)
    with WorkbenchServer(workbench, port) as server, suppress(KeyboardInterrupt):
        say(f"Editing {rules} at this address. Press Ctrl+C to stop.")
        emit(server.url)
        sys.stdout.flush()
        if browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.serve_forever()
