"""`LiveRules`: a ruleset that follows its file. Needs no web framework."""

import logging
import math
import os
import threading
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self
from weakref import WeakSet

from treerules.analysis.check.run_examples import failing_examples
from treerules.engine.record import Decision
from treerules.language.errors import RuleFileError
from treerules.language.parse import parse_model, read_rule_text
from treerules.live.truncation import END_MARK, Version, why_cut_short
from treerules.model.errors import TreeRulesError
from treerules.ruleset import RuleSet

log = logging.getLogger("treerules.live")


@dataclass(frozen=True)
class Status:
    """The rules in service. `problem` says why the file on disk is not, and is None if it is."""

    rules: RuleSet
    loaded_at: datetime
    reloads: int = 0
    problem: str | None = None


class LiveRules:
    """Holds the last sound version of a rule file.

    A thread reads the file every `interval` seconds, and takes up a change once two reads agree, if it parses, is not
    cut short and passes its examples. With `interval=None` there is no thread: call `reload` yourself.
    """

    def __init__(self, path: str | os.PathLike[str], *, interval: float | None = 0.5) -> None:
        if interval is not None and not 0 < interval < math.inf:
            raise TreeRulesError(f"interval must be a positive number of seconds or None, not {interval!r}.")
        self.path = os.path.abspath(path)  # links stay unresolved: a deployment may repoint one
        self._name = os.fspath(path)
        self._interval = interval
        self._serving = read_rule_text(self.path)
        self._judged: str | None = self._serving
        self._status = Status(self._admit(self._serving, None), datetime.now(UTC))
        self._start()

    @property
    def current(self) -> RuleSet:
        """The rules in service. Take them once for work that must see one version."""
        return self._status.rules

    @property
    def status(self) -> Status:
        return self._status

    def decide(self, record: Any) -> Decision:
        return self._status.rules.decide(record)

    def reload(self) -> Status:
        """Judge the file now. A faulty one is not an error: see the result's `problem`."""
        with self._lock:
            self._judge(self._read())
        return self._status

    def close(self) -> None:
        """Stop following the file. The rules in service stay usable."""
        _watching.discard(self)
        self._closed.set()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(self) -> None:
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = None
        if self._interval is not None:
            self._thread = threading.Thread(target=self._watch, name="treerules-live", daemon=True)
            self._thread.start()
            _watching.add(self)

    def _watch(self) -> None:
        # Content is compared, not timestamps, which miss quick edits and differ between file systems.
        previous = None
        while not self._closed.wait(self._interval):
            with self._lock:
                text = self._read()
                if text == previous:
                    self._judge(text)
                previous = text

    def _read(self) -> str | None:
        try:
            return read_rule_text(self.path)
        except (OSError, TreeRulesError) as error:
            self._judged = None
            self._report(f"{self._name}: {error.strerror}." if isinstance(error, OSError) else str(error))
            return None

    def _judge(self, text: str | None) -> None:
        if text is None or text == self._judged:
            return
        if text == self._serving:
            self._report(None)
        else:
            try:
                rules = self._admit(text, Version(self._serving, self.current.model))
            except Exception as error:  # whatever the cause, the old rules stay in service and the thread keeps running
                self._report(str(error) if isinstance(error, TreeRulesError) else repr(error))
            else:
                self._status = Status(rules, datetime.now(UTC), self._status.reloads + 1)
                self._serving = text
                log.info("Reloaded %s (%s).", self._name, rules.digest)
        self._judged = text

    def _admit(self, text: str, old: Version | None) -> RuleSet:
        model = parse_model(text, self._name)
        if old and (sign := why_cut_short(Version(text, model), old)):
            hint = f"If it is complete, end it with the line {END_MARK!r}."
            raise RuleFileError(f"The file may be half-written: {sign}.", hint=hint, filename=self._name)
        if failures := failing_examples(model):
            raise RuleFileError(failures[0].message, failures[0].span, filename=self._name)
        return RuleSet(model).prepare()

    def _report(self, problem: str | None) -> None:
        if problem != self._status.problem:
            self._status = replace(self._status, problem=problem)
            if problem:
                log.warning("Keeping the rules in service (%s). %s", self.current.digest, problem)


_watching: WeakSet[LiveRules] = WeakSet()


def _restart_watchers() -> None:
    """A forked worker, as under gunicorn --preload, inherits no thread and would serve old rules for ever."""
    for live in list(_watching):
        live._start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_watchers)
