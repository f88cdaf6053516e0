"""What was edited between two rulesets. Comments, layout and counts are no edits."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

from treerules.analysis.diff.results import Change, Subject
from treerules.language.formatter import (
    format_condition,
    format_example,
    format_input,
    format_let,
    format_outcome,
    format_target,
    format_value,
)
from treerules.model.conditions import iter_tests
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.source import Comments

_Facts = dict[str, str | None]


def find_changes(old: RuleModel, new: RuleModel) -> Iterator[Change]:
    before, after = _declarations(old), _declarations(new)
    for key in {**before, **after}:
        if before.get(key) != after.get(key):
            kind = "added" if key not in before else "removed" if key not in after else "changed"
            yield Change(kind, *key, before.get(key), after.get(key))  # type: ignore[arg-type]
    yield from _rule_changes(old.rules, new.rules)
    was, now = _facts(old.default), _facts(new.default)
    if was != now:
        yield Change("changed", "default", "", _text(old.default), _text(new.default), _differing(was, now))


def _declarations(model: RuleModel) -> dict[tuple[Subject, str], str]:
    def bare(node: Any) -> Any:
        return replace(node, comments=Comments())

    schema = model.schema
    found: dict[tuple[Subject, str], str] = {}
    if schema.target:
        found["target", ""] = format_target(bare(schema.target))
    found |= {("input", item.name): format_input(bare(item)) for item in schema.inputs if schema.declared}
    found |= {("let", let.name): format_let(bare(let)) for let in model.lets}
    found |= {("example", text): text for text in (format_example(bare(example)) for example in model.examples)}
    return found


def _rule_changes(old: tuple[Rule, ...], new: tuple[Rule, ...]) -> Iterator[Change]:
    before, after = [_facts(rule) for rule in old], [_facts(rule) for rule in new]
    origins = _pair_up(before, after)
    for position in sorted(set(range(len(old))) - set(origins.values())):
        yield Change("removed", "rule", old[position].name, _text(old[position]), None, old_position=position + 1)
    unmoved = _longest_rising([origins[position] for position in sorted(origins)])
    for position, rule in enumerate(new):
        origin = origins.get(position)
        if origin is None:
            yield Change("added", "rule", rule.name, None, _text(rule), new_position=position + 1)
            continue
        parts = _differing(before[origin], after[position])
        if parts or origin not in unmoved:
            texts = _text(old[origin]), _text(rule)
            change = Change("changed", "rule", rule.name, *texts, parts, old[origin].name, origin + 1, position + 1)
            yield from [change] * bool(parts)
            yield from [replace(change, kind="moved", parts=())] * (origin not in unmoved)


def _facts(rule: Rule | Default) -> _Facts:
    facts = {"outcome": format_outcome(rule.outcome), "reason": rule.reason}
    if isinstance(rule, Default):
        return facts
    return {
        "name": rule.name if rule.named else None,
        "condition": format_condition(rule.condition),
        **facts,
        "pinned": "pinned" if rule.pinned else None,
        "inputs": repr(sorted({test.name for test in iter_tests(rule.condition)})),
    }


def _differing(was: _Facts, now: _Facts) -> tuple[str, ...]:
    return tuple(part for part in was if was[part] != now[part] and part != "inputs")


def _text(rule: Rule | Default) -> str:
    verdict = format_outcome(rule.outcome) + ("" if rule.reason is None else f" because {format_value(rule.reason)}")
    if isinstance(rule, Default):
        return f"default {verdict}"
    return f"{'pinned: ' * rule.pinned}if {format_condition(rule.condition)} then {verdict}"


# From the surest sign that two rules are the same one to the weakest. None matches nothing. Logic comes before
# names because relearning hands out the same names to other rules.
_SIGNS: tuple[Callable[[_Facts], Hashable], ...] = (
    lambda facts: (facts["name"], facts["condition"], facts["outcome"]),
    lambda facts: (facts["condition"], facts["outcome"]),
    lambda facts: facts["name"],
    lambda facts: facts["condition"],
    lambda facts: None if facts["name"] else (facts["inputs"], facts["outcome"]),
)


def _pair_up(before: list[_Facts], after: list[_Facts]) -> dict[int, int]:
    """For each new rule that has one, the position of the old rule that it stems from."""
    origins: dict[int, int] = {}
    for sign in _SIGNS:
        taken = set(origins.values())
        waiting: dict[Hashable, deque[int]] = {}
        for position, facts in enumerate(before):
            if position not in taken and (key := sign(facts)) is not None:
                waiting.setdefault(key, deque()).append(position)
        for position, facts in enumerate(after):
            if position not in origins and (queue := waiting.get(sign(facts))):
                origins[position] = queue.popleft()
    return origins


def _longest_rising(numbers: list[int]) -> set[int]:
    """The most numbers that are in order already; the others are the fewest that must have moved."""
    tails: list[int] = []
    previous: dict[int, int | None] = {}
    for number in numbers:
        length = bisect_left(tails, number)
        previous[number] = tails[length - 1] if length else None
        tails[length : length + 1] = [number]
    rising = set()
    last = tails[-1] if tails else None
    while last is not None:
        rising.add(last)
        last = previous[last]
    return rising
