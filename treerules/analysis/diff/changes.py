"""What was edited between two rulesets. Comments, layout and counts are no edits."""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from treerules.analysis.diff.results import Change, Subject
from treerules.language.formatter import (
    format_add,
    format_condition,
    format_constant,
    format_example,
    format_given,
    format_input,
    format_let,
    format_outputs,
    format_purpose,
    format_target,
    format_verdict,
)
from treerules.language.literals import format_value
from treerules.model.conditions import iter_tests
from treerules.model.expressions import Add, Score
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.source import Comments

_Facts = dict[str, str | None]


def find_changes(old: RuleModel, new: RuleModel) -> Iterator[Change]:
    before, after = _declarations(old), _declarations(new)
    for key in {**before, **after}:
        texts, nodes = zip(before.get(key, (None, None)), after.get(key, (None, None)), strict=True)
        if texts[0] != texts[1]:
            yield _change(*key, texts[0], texts[1], nodes)
    scores = [{let.name: let for let in model.lets if isinstance(let, Score)} for model in (old, new)]
    for name in {**scores[0], **scores[1]}:
        yield from _add_changes(name, *(own[name].adds if name in own else () for own in scores))
    yield from _rule_changes(old.rules, new.rules)
    was, now = _facts(old.default), _facts(new.default)
    if was != now:
        nodes = old.default, new.default
        yield replace(_change("default", "", _text(old.default), _text(new.default), nodes), parts=_differing(was, now))


def rule_origins(old: RuleModel, new: RuleModel) -> dict[int, int]:
    """For each new decider that has one, the position of the old decider that it stems from."""
    before, after = ([_facts(rule) for rule in model.rules] for model in (old, new))
    return {**_pair_up(before, after, _SIGNS), len(after): len(before)}


def paired_adds(old: Score, new: Score) -> list[tuple[Add, Add]]:
    """The lines that both versions of a score have, edited or not."""
    before, after = ([_add_facts(own.name, add) for add in own.adds] for own in (old, new))
    return [(old.adds[origin], new.adds[at]) for at, origin in _pair_up(before, after, _ADD_SIGNS).items()]


def _change(subject: Subject, name: str, old: str | None, new: str | None, nodes: Any) -> Change:
    kind: Any = "added" if old is None else "removed" if new is None else "changed"
    return Change(kind, subject, name, old, new, nodes=nodes)


def _bare(node: Any) -> Any:
    return replace(node, comments=Comments())


def _declarations(model: RuleModel) -> dict[tuple[Subject, str], tuple[str, Any]]:
    """The text of each, and its node."""
    schema = model.schema
    found: dict[tuple[Subject, str], tuple[str, Any]] = {}
    if model.version is not None:
        found["version", ""] = f"version {format_value(model.version)}", None
    if schema.target:
        found["target", ""] = format_target(_bare(schema.target)), schema.target
    if model.purpose:
        found["purpose", ""] = "\n".join(format_purpose(replace(model.purpose, comments=())).values()), model.purpose
    found |= {("input", item.name): (format_input(_bare(item)), item) for item in schema.inputs if schema.declared}
    found |= {("let", own.name): (format_constant(_bare(own)), own) for own in model.written_constants}
    for let in model.lets:
        if isinstance(let, Score):
            found["score", let.name] = format_let(_bare(replace(let, adds=()))), let
        else:
            found["let", let.name] = format_let(_bare(let)), let
    for example in model.examples:
        text = format_example(_bare(example))
        found["example", text] = text, example
    return found


def _add_changes(score: str, old: tuple[Add, ...], new: tuple[Add, ...]) -> Iterator[Change]:
    """The order of the lines is no edit. Those with the same condition, or else the same reason, are one line."""
    before, after = ([_add_facts(score, add) for add in adds] for adds in (old, new))
    origins = _pair_up(before, after, _ADD_SIGNS)
    for position in sorted(set(range(len(old))) - set(origins.values())):
        yield _change("add", score, before[position]["text"], None, (old[position], None))
    for position, facts in enumerate(after):
        was = before[origins[position]]["text"] if position in origins else None
        if was != facts["text"]:
            nodes = old[origins[position]] if position in origins else None, new[position]
            yield _change("add", score, was, facts["text"], nodes)


def _add_facts(score: str, add: Add) -> _Facts:
    condition = format_condition(add.condition) if add.condition else ""
    return {"text": format_add(_bare(add), score), "condition": condition, "reason": add.reason}


def _rule_changes(old: tuple[Rule, ...], new: tuple[Rule, ...]) -> Iterator[Change]:
    before, after = [_facts(rule) for rule in old], [_facts(rule) for rule in new]
    origins = _pair_up(before, after, _SIGNS)
    for position in sorted(set(range(len(old))) - set(origins.values())):
        rule = old[position]
        yield replace(_change("rule", rule.name, _text(rule), None, (rule, None)), old_position=position + 1)
    unmoved = _longest_rising([origins[position] for position in sorted(origins)])
    for position, rule in enumerate(new):
        origin = origins.get(position)
        if origin is None:
            yield replace(_change("rule", rule.name, None, _text(rule), (None, rule)), new_position=position + 1)
            continue
        parts = _differing(before[origin], after[position])
        if parts or origin not in unmoved:
            texts = _text(old[origin]), _text(rule)
            change = Change("changed", "rule", rule.name, *texts, parts, old[origin].name, origin + 1, position + 1)
            change = replace(change, nodes=(old[origin], rule))
            yield from [change] * bool(parts)
            yield from [replace(change, kind="moved", parts=())] * (origin not in unmoved)


def _facts(rule: Rule | Default) -> _Facts:
    facts = {"outcome": format_given(rule.outcome), "outputs": format_outputs(rule.outputs), "reason": rule.reason}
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
    if isinstance(rule, Default):
        return f"default {format_verdict(rule)}"
    return f"{'pinned: ' * rule.pinned}if {format_condition(rule.condition)} then {format_verdict(rule)}"


# From the surest sign that two rules are the same one to the weakest. None matches nothing. Logic comes before
# names because relearning hands out the same names to other rules.
_SIGNS: tuple[Callable[[_Facts], Hashable], ...] = (
    lambda facts: (facts["name"], facts["condition"], facts["outcome"]),
    lambda facts: (facts["condition"], facts["outcome"]),
    lambda facts: facts["name"],
    lambda facts: facts["condition"],
    lambda facts: None if facts["name"] else (facts["inputs"], facts["outcome"]),
)


_ADD_SIGNS = tuple(map(itemgetter, ("text", "condition", "reason")))


def _pair_up(
    before: list[_Facts], after: list[_Facts], signs: Sequence[Callable[[_Facts], Hashable]]
) -> dict[int, int]:
    """For each new rule that has one, the position of the old rule that it stems from."""
    origins: dict[int, int] = {}
    for sign in signs:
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
