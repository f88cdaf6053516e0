"""The places where a ruleset can be edited, and the best edit at each on some of the rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, assert_never

import numpy as np

from treerules.data.convert import missing_mask
from treerules.engine.table.masks import calculate_lets, condition_mask
from treerules.learn.compact.candidates import residual_rules
from treerules.learn.compact.tuning import DEFAULT_TUNING
from treerules.learn.core.arrays import Flags, Floats, Ints, unpack
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.coverage import clause_covers, dense_covers
from treerules.learn.core.many_values import pool_values
from treerules.learn.core.problem import Problem, unit_mean
from treerules.learn.rules.unbinning import Unbinner
from treerules.model.algebra.axes import RANGE_TYPES
from treerules.model.conditions import (
    And,
    Between,
    Comparator,
    Compare,
    CompareNames,
    Condition,
    InSet,
    IsMissing,
    Not,
    Or,
    Test,
    TextMatch,
    all_of,
    conjuncts,
    names_in,
)
from treerules.model.expressions import Add, Arithmetic, Constant, Let, names_used
from treerules.model.rules import Rule
from treerules.model.schema import InputType, Value
from treerules.suggestions import edits
from treerules.suggestions.edits import Edit, Line
from treerules.suggestions.effects import Effect, Trial
from treerules.suggestions.goals import Goal, Tried
from treerules.suggestions.monotone import Monotone
from treerules.suggestions.refining import LONGEST_RULE, Refiner, best_threshold
from treerules.suggestions.significance import Sample, even_variances

_SEEDS = 3  # paths of a tree that are refined into a new rule, for each outcome
_HARM_WEIGHTS = (0.1, 0.3, 1.0)  # a rule grown from nothing may at first spoil rows, or it would stay tiny
_CLAUSE_EVIDENCE = 2.5  # standard errors
_MINOR_SHARE = 0.25  # of a new rule's gain; a clause that brings more needs no test of its own
_POINT_FACTORS = (-5, -2, -1, -0.5, 0, 0.1, 0.25, 0.5, 0.75, 1.25, 1.5, 2, 3, 5, 10)
_ORDERED = (*RANGE_TYPES, InputType.ORDERED)

Place = Callable[["Proposer", Floats], Edit | None]


def places(trial: Trial) -> Iterator[Place]:
    model, pinned = trial.model, edits.pinned_names(trial.model)
    for position, rule in enumerate(model.rules):
        if not rule.pinned and not trial.unjudged[trial.verdicts[position]]:
            yield from _places_in(Line(rule))
            yield partial(Proposer.removal, position=position)
            yield partial(Proposer.move, position=position)
    for score in model.used_scores:
        for add in score.adds if score.name not in pinned else ():
            yield from _places_in(Line(add, score.name))
            if number := _points_of(add):
                yield partial(Proposer.points, line=Line(add, score.name), number=number)
    for blank in trial.blanks:
        yield partial(Proposer.new_rule, blank=blank)


def _places_in(line: Line) -> Iterator[Place]:
    if line.node.condition is None:
        return
    yield partial(Proposer.new_condition, line=line)
    pending = [line.node.condition]
    while pending:
        node = pending.pop()
        if isinstance(node, And | Or):
            pending += reversed(node.parts)
            yield from (partial(Proposer.drop, line=line, whole=node, position=at) for at in range(len(node.parts)))
        elif isinstance(node, Not):
            pending.append(node.part)
        elif isinstance(node, Between):
            yield from (partial(Proposer.threshold, line=line, test=node, position=at) for at in (0, 1))
        elif isinstance(node, Compare) and node.op not in ("=", "!="):
            yield partial(Proposer.threshold, line=line, test=node, position=0)
        elif isinstance(node, Compare | InSet):
            yield partial(Proposer.value, line=line, test=node)
        elif not isinstance(node, IsMissing | CompareNames | TextMatch):  # no edit changes these
            assert_never(node)


def _points_of(add: Add) -> Constant | None:
    amount = add.amount
    factors = (amount.left, amount.right) if isinstance(amount, Arithmetic) and amount.op == "*" else (amount,)
    return next((factor for factor in factors if isinstance(factor, Constant)), None)


class _Stake(NamedTuple):
    """Per row, what is saved if a line's condition holds there; and where that is not zero."""

    savings: Floats
    matters: Flags


class Proposer:
    """Sees only the rows of its sample, and those that are locked."""

    def __init__(self, goal: Goal, whole: Problem, sample: Sample, monotone: Monotone) -> None:
        self._goal, self._trial, self._model = goal, goal.trial, goal.trial.model
        self._whole, self._monotone, weights = whole, monotone, sample.weights
        self.weights, self._cases = weights, sample.cases
        self._seen = (weights > 0) | self._trial.locked
        self._rows = np.flatnonzero(self._seen)
        self._prohibitive = 2 * float(weights.sum()) * max(float(np.ptp(goal.prices)), 1.0)
        self._stakes: dict[bytes, _Stake] = {}
        self._staked: Line | None = None
        self._masks: dict[tuple[int, bool], Flags] = {}
        self._seeds: dict[bytes, BinRules] = {}

    def best(self, place: Place) -> Tried | None:
        effects: dict[str, Effect] = {}  # other prices often lead to the same edit

        def attempt(prices: Floats) -> tuple[Edit, Effect] | None:
            if (edit := place(self, prices)) is None:
                return None
            if (effect := effects.get(edit.description)) is None:
                effect = effects[edit.description] = self._trial.effect(edit.model)
            return None if (self._trial.forbidden(*effect) & self._seen[effect.rows]).any() else (edit, effect)

        return self._goal.best(attempt, self.weights)

    @cached_property
    def price(self) -> float:
        """What a condition must save, as in learning: more with noise, many rows and uneven weights."""
        prices, rows = self._goal.prices, self._rows
        labels, weights = self._goal.labels[rows], self.weights[rows]
        stakes = weights * np.ptp(prices, axis=1)[labels]
        wrong = prices[labels, self._trial.now[rows]] > prices.min(axis=1)[labels]
        noise = math.sqrt(float(wrong.mean() * np.square(stakes).mean()))
        least = DEFAULT_TUNING.min_price * float(stakes.mean())
        return max(least, DEFAULT_TUNING.noise_price * noise * math.cbrt(len(rows) / len(prices)), 1e-9)

    def threshold(self, prices: Floats, line: Line, test: Compare | Between, position: int) -> Edit | None:
        column, own = self._trial.columns[test.name], test
        if isinstance(test, Between):
            own = Compare(test.name, "<=", test.high) if position else Compare(test.name, ">=", test.low)
            other = Compare(test.name, ">=", test.low) if position else Compare(test.name, "<=", test.high)
            eligible = self._trial.mask(other)
        else:
            eligible = ~missing_mask(column)
        assert isinstance(own, Compare)
        rows, savings = self._pivotal(prices, line, test, eligible)
        value = self._tuned(own, rows, savings)
        return None if value is None else edits.move_threshold(self._model, line, test, position, value)

    def value(self, prices: Floats, line: Line, test: Compare | InSet) -> Edit | None:
        column, listed = self._trial.columns[test.name], test.values if isinstance(test, InSet) else (test.value,)
        if column.input.type is InputType.BOOLEAN:
            return None
        rows, savings = self._pivotal(prices, line, test, ~missing_mask(column))
        savings = -savings if (test.negated if isinstance(test, InSet) else test.op == "!=") else savings
        values: tuple[Value, ...] = column.input.categories
        if column.input.type in (InputType.CATEGORY, InputType.ORDERED):
            gains = np.bincount(column.values[rows], savings, len(values) + 1)[:-1]
            positions = column.input.positions
            held = [positions[own] for own in listed if own in positions]
        else:  # no other value of a number or of free text is worth listing
            values, part = listed, {test.name: column.take(rows)}
            gains = np.array([savings @ condition_mask(Compare(test.name, "=", own), part) for own in listed])
            held = list(range(len(listed)))
        gains[held] *= -(len(listed) > 1)
        if not len(gains) or gains.max() <= 0:
            return None
        return edits.toggle_value(self._model, line, test, values[int(gains.argmax())])

    def drop(self, prices: Floats, line: Line, whole: And | Or, position: int) -> Edit | None:
        assert line.node.condition is not None
        stake = self._stake(prices, line)
        without = self._truth(line.node.condition, whole.parts[position], isinstance(whole, And))
        rows = np.flatnonzero((without != self._truth(line.node.condition)) & stake.matters)
        if stake.savings[rows] @ np.where(without[rows], 1, -1) <= 0:
            return None
        return edits.drop_condition(self._model, line, whole, position)

    def new_condition(self, prices: Floats, line: Line) -> Edit | None:
        assert line.node.condition is not None
        savings = self._stake(prices, line).savings * self._truth(line.node.condition)
        if savings.min() >= 0 or (refiner := self._refiner) is None:
            return None
        clauses = refiner.refined(
            refiner.no_clauses, self._of_data(savings[self._rows]), self._monotone.sign(line), max_edits=1
        )
        if not len(clauses) or savings[self._rows[refiner.rows_of(clauses)]].sum() <= savings.sum() + 1e-9:
            return None
        test = self._polished(self._unbinner.conjunction(clauses), savings)
        if line.score is not None and not self._above_score(line).issuperset(names_in(test)):
            return None
        return edits.add_condition(self._model, line, test)

    def removal(self, prices: Floats, position: int) -> Edit | None:
        saved = self._stake(prices, Line(self._model.rules[position])).savings[self._trial.first == position].sum()
        return edits.remove_rule(self._model, position) if saved < 0 else None

    def move(self, prices: Floats, position: int) -> Edit | None:
        trial, size = self._trial, len(self._model.deciders)
        rows = np.flatnonzero(unpack(trial.covers[position], trial.n_rows) & self._seen)
        # Standing before a decider, the rule takes the rows of that one and of all below.
        others = np.where(trial.first[rows] == position, trial.second[rows], trial.first[rows])
        savings = self._cost(prices, rows, trial.verdicts[others]) - self._cost(prices, rows, trial.verdicts[position])
        saved = np.bincount(others, savings, size)[::-1].cumsum(dtype=float)[::-1]
        saved[: min(self._first_free(position), position)] = -np.inf
        best = np.flatnonzero(saved >= saved.max() - 1e-9)
        before = int(best[np.abs(best - position).argmin()])
        return None if before in (position, position + 1) else edits.move_rule(self._model, position, before)

    def points(self, prices: Floats, line: Line, number: Constant) -> Edit | None:
        add, score = line.node, line.score
        assert isinstance(add, Add)
        assert score is not None
        unit = self._amounts(add, number) * (1 if add.condition is None else self._trial.mask(add.condition))
        adds = next(own.adds for own in self._model.used_scores if own.name == score)
        numbers = [own.value for own in map(_points_of, adds if add.amount is number else [add]) if own]
        whole, scale = all(own.is_integer() for own in numbers), number.value or max(map(abs, numbers)) or 1.0
        saved = {number.value: 0.0}

        def attempt(value: float) -> None:
            value = float(round(value) if whole else f"{value:.2g}") + 0.0
            if value not in saved and self._monotone.allows_points(line, number.value, value):
                effect = self._trial.shifted(score, unit * (value - number.value))
                rows, verdicts = effect.rows[self._seen[effect.rows]], effect.verdicts[self._seen[effect.rows]]
                saved[value] = self._saving(prices, rows, verdicts).sum()

        def leader() -> float:
            return max(saved, key=lambda value: (round(saved[value], 9), -abs(value - number.value)))

        for factor in _POINT_FACTORS:
            attempt(scale * factor)
        for _ in range(3):  # halve the gaps on both sides of the best
            best, tried = leader(), sorted(saved)
            for neighbour in tried[max(tried.index(best) - 1, 0) : tried.index(best) + 2]:
                attempt((best + neighbour) / 2)
        return None if leader() == number.value else edits.change_points(self._model, line, number, leader())

    def new_rule(self, prices: Floats, blank: Rule) -> Edit | None:
        trial, rows, sign = self._trial, self._rows, self._monotone.sign(Line(blank))
        binding, first = self._saving(prices, rows, trial.verdict_of[blank.name]), trial.first[rows]
        savings = self._of_data(binding)
        if savings.max() <= 0 or (refiner := self._refiner) is None:
            return None
        variances = even_variances(prices, np.arange(prices.shape[1]), trial.verdict_of[blank.name])[trial.now[rows]]
        variances = variances * np.square(self.weights[rows]) / self._cases[rows].clip(1)
        top, size = self._first_free(len(self._model.rules)), len(self._model.deciders)

        def placed(covered: Ints) -> tuple[float, int]:
            """The most that a rule with these rows saves, and the last position at which it does."""
            saved = np.bincount(first[covered], savings[covered], size)[top:][::-1].cumsum()
            return float(saved.max()), size - 1 - int((saved >= saved.max() - 1e-9).argmax())

        seeds = self._seed_rules(prices)
        seeds = seeds.take(seeds.labels == self._model.labels.index(self._model.label_of(blank.outcome)))  # type: ignore[arg-type]
        rated = [placed(np.flatnonzero(unpack(own, len(rows)))) for own in dense_covers(seeds, refiner.problem.index)]
        starts = [(seeds[at], rated[at][1], (1.0,)) for at in np.argsort([-own[0] for own in rated])[:_SEEDS]]
        found: list[tuple[float, int, int, Ints]] = []
        for clauses, position, harm_weights in (*starts, (refiner.no_clauses, top, _HARM_WEIGHTS)):
            for harm_weight in (*harm_weights, 1.0):
                clauses = refiner.refined(clauses, savings * (first >= position), sign, LONGEST_RULE * 2, harm_weight)
                best = placed(refiner.rows_of(clauses))[1]
                if harm_weight == 1 and best == position:
                    break
                position = best if harm_weight == 1 else position
            clauses = self._justified(clauses, savings * (first >= position), variances)
            saved, position = placed(refiner.rows_of(clauses))
            if len(clauses) and saved > 0:
                found.append((saved - self.price * len(clauses), -len(found), position, clauses))
        if not found:
            return None
        _, _, position, clauses = max(found)
        spread = np.zeros(trial.n_rows)
        spread[rows] = binding * (first >= position)
        condition = self._polished(self._unbinner.conjunction(clauses), spread)
        return edits.add_rule(self._model, replace(blank, condition=condition), position)

    @cached_property
    def _refiner(self) -> Refiner | None:
        problem, weights = self._whole.with_rows(self._rows), unit_mean(self.weights[self._rows].clip(1e-9))
        problem = pool_values(replace(problem, weights=weights, row_weights=weights)) if problem.bins else problem
        return Refiner(problem, self.price) if problem.bins else None

    @cached_property
    def _unbinner(self) -> Unbinner:
        assert self._refiner is not None
        return Unbinner(self._refiner.problem.grid, self._refiner.problem.bins)

    def _seed_rules(self, prices: Floats) -> BinRules:
        """The learner's candidates for where the errors cluster."""
        assert self._refiner is not None
        if (key := self._key(prices)) not in self._seeds:
            problem, rows = self._refiner.problem, self._rows
            labels, locked = self._goal.labels[rows], self._trial.locked[rows]
            wrong = (prices[labels, self._trial.now[rows]] > prices.min(axis=1)[labels]) & ~locked
            weights = unit_mean((problem.weights * np.ptp(prices, axis=1)[labels] * ~locked).clip(1e-9))
            problem = replace(problem, weights=weights)
            sample = problem.sampled(DEFAULT_TUNING.candidate_rows)
            self._seeds[key] = residual_rules(problem, np.where(wrong, -1, labels), sample, 0, DEFAULT_TUNING)
        return self._seeds[key]

    def _justified(self, clauses: Ints, savings: Floats, variances: Floats) -> Ints:
        """Without the clauses that add little to the rule's gain, and no more than chance could."""
        assert self._refiner is not None
        rows = np.flatnonzero(savings)
        passing = unpack(clause_covers(clauses, self._refiner.problem.index), len(savings))[:, rows]
        savings, variances, kept = savings[rows], variances[rows], list(range(len(clauses)))
        while kept:
            failed = len(kept) - passing[kept].sum(axis=0, dtype=np.int8)
            near = np.flatnonzero(failed == 1)
            shut_out = ~passing[:, near][kept]
            saved = -(shut_out @ savings[near])
            evidence = saved / np.sqrt(shut_out @ variances[near]).clip(1e-12)
            evidence[saved > _MINOR_SHARE * savings[failed == 0].sum()] = np.inf
            if evidence.min() >= _CLAUSE_EVIDENCE:
                break
            del kept[int(evidence.argmin())]
        return clauses[kept]

    def _of_data(self, savings: Floats) -> Floats:
        """Without the examples. Otherwise an edit could avoid an example by testing an input that it omits."""
        return savings * (self._rows < self._trial.n_rows - self._trial.n_examples)

    def _polished(self, condition: Condition, savings: Floats) -> Condition:
        """With each threshold, which was a bin's edge, set between single values and made round."""
        parts, matters = list(conjuncts(condition)), savings != 0
        for at, test in enumerate(parts):
            if isinstance(test, Compare) and test.op not in ("=", "!="):
                others = [self._trial.mask(own) for own in parts if own is not test]
                known = ~missing_mask(self._trial.columns[test.name])
                rows = np.flatnonzero(np.logical_and.reduce([matters, known, *others]))
                floor = max(savings[rows].sum(), 0.0)
                value = best_threshold(self._trial.columns[test.name].take(rows), savings[rows], test.op, floor)
                parts[at] = test if value is None else replace(test, value=value)
        return all_of(parts)

    def _tuned(self, test: Compare, rows: Ints, savings: Floats) -> Value | None:
        column = self._trial.columns[test.name].take(rows)
        passes = self._trial.mask(test)[rows]
        if column.input.type not in _ORDERED or not np.where(passes, savings < 0, savings > 0).any():
            return None
        op: Comparator = test.op
        value = best_threshold(column, savings, op, float(savings @ passes))
        return None if value == test.value else value

    def _first_free(self, position: int) -> int:
        """No rule comes to stand above a pinned one: these rows need not show all that the two have in common."""
        return max((at + 1 for at, rule in enumerate(self._model.rules[:position]) if rule.pinned), default=0)

    def _above_score(self, line: Line) -> set[str]:
        """The names that an `add` can test."""
        assert line.node.span is not None
        ends = {let.name: (getattr(let, "adds", None) or [let])[-1].span for let in self._model.lets}
        return set(self._trial.columns) - {name for name, end in ends.items() if end and end >= line.node.span}

    def _cost(self, prices: Floats, rows: Ints, verdicts: Ints) -> Floats:
        cost = self.weights[rows] * prices[self._goal.labels[rows], verdicts]
        return np.where(self._trial.forbidden(rows, verdicts), self._prohibitive, cost)

    def _saving(self, prices: Floats, rows: Ints, verdicts: Ints | int) -> Floats:
        return self._cost(prices, rows, self._trial.now[rows]) - self._cost(prices, rows, np.asarray(verdicts))

    def _key(self, prices: Floats) -> bytes:
        """Mostly they are the goal's own, and with many outcomes their bytes are megabytes."""
        return b"" if prices is self._goal.prices else prices.tobytes()

    def _stake(self, prices: Floats, line: Line) -> _Stake:
        """Places come line by line, so only the latest line's arrays are kept."""
        if self._staked is None or self._staked.node is not line.node:
            self._staked, self._stakes, self._masks = line, {}, {}
        if (key := self._key(prices)) not in self._stakes:
            holds, fails = self._verdicts(line)
            rows, savings = np.flatnonzero((holds != fails) & self._seen), np.zeros(self._trial.n_rows)
            savings[rows] = self._cost(prices, rows, fails[rows]) - self._cost(prices, rows, holds[rows])
            self._stakes[key] = _Stake(savings, savings != 0)
        return self._stakes[key]

    def _verdicts(self, line: Line) -> tuple[Ints, Ints]:
        """Each row's verdict if the line's condition holds there, and if it does not."""
        trial, node = self._trial, line.node
        if isinstance(node, Rule):
            position = next(at for at, own in enumerate(self._model.rules) if own is node)
            fails, own = trial.now.copy(), np.flatnonzero(trial.first == position)
            fails[own] = trial.verdicts[trial.second[own]]
            return np.where(trial.first >= position, trial.verdicts[position], trial.now), fails
        assert line.score is not None
        assert node.condition is not None
        applies, turned = trial.mask(node.condition), trial.now.copy()
        effect = trial.shifted(line.score, self._amounts(node) * np.where(applies, -1, 1))
        turned[effect.rows] = effect.verdicts
        return np.where(applies, trial.now, turned), np.where(applies, turned, trial.now)

    def _amounts(self, add: Add, number: Constant | None = None) -> Floats:
        """What the line adds where it applies, or would add if `number` were 1."""
        amount = add.amount
        if number is not None:
            amount = Constant(1.0) if amount is number else amount.right if amount.left is number else amount.left  # type: ignore[union-attr]
        columns = {name: self._trial.columns[name] for name in names_used(Let("", amount))}
        amounts: Floats = calculate_lets([Let("", amount)], columns, self._trial.n_rows)[""].values
        return np.nan_to_num(amounts, posinf=0, neginf=0)

    def _pivotal(self, prices: Floats, line: Line, test: Condition, among: Flags) -> tuple[Ints, Floats]:
        """The rows on which the test decides whether the line applies, and what is saved on each if the test holds."""
        assert line.node.condition is not None
        stake = self._stake(prices, line)
        passed, failed = (self._truth(line.node.condition, test, assumed) for assumed in (True, False))
        rows = np.flatnonzero((passed != failed) & among & stake.matters)
        return rows, stake.savings[rows] * np.where(passed[rows], 1, -1)

    def _truth(self, condition: Condition, part: Condition | None = None, assumed: bool = True) -> Flags:
        """Where the condition is true if its `part` were as `assumed`."""

        def given(node: Condition, wanted: bool) -> Flags | None:
            if node is part:
                return np.full(self._trial.n_rows, assumed == wanted)
            if isinstance(node, Test) and (id(node), wanted) not in self._masks:
                self._masks[id(node), wanted] = condition_mask(node, self._trial.columns, wanted)
            return self._masks.get((id(node), wanted))

        return condition_mask(condition, self._trial.columns, True, given)
