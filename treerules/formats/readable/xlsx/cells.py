"""What people write in the cells of a decision table, translated into the rule language."""

import re
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from decimal import Decimal
from json import JSONDecodeError, loads
from typing import NoReturn

from treerules.formats.decision_table import Draft
from treerules.language.errors import shorten
from treerules.language.limits import MAX_CONDITION_DEPTH
from treerules.language.literals import format_name, format_outcome, format_value
from treerules.model.schema import Value
from treerules.model.values import as_number, fold

COMPUTED = "computed as "
ALWAYS = frozenset({"", "-", "--", "–", "—", "−", "*", "any", "anything", "all"})
OTHERWISE = frozenset(
    {"otherwise", "else", "default", "all other", "all others", "any other", "anything else", "everything else"}
)

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|`(?:[^`]|``)*`|[“„][^“”]*[”“]')
_HIDDEN = re.compile(r"\x00(\d+)\x00")  # stands for quoted text while the rest is read
_SPELLINGS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "…": ".."})
_BEFORE = {
    "<=": r"<=|=<|at most|max(?:imum|\.)?|up to and including|up to|not? more than|no later than|on or before",
    ">=": r">=|=>|at least|min(?:imum|\.)?|not? less than|no earlier than|on or after|from",
    "!=": "!=|<>|not equal to|different from",
    "<": "<|less than|fewer than|under|below|before",
    ">": ">|more than|greater than|over|above|after",
    "=": "==|=|equal to|equals|exactly|same as",
}
_AFTER = {
    ">=": r" ?\+| (?:or|and) (?:more|over|above|up|higher|older|later|greater)",
    "<=": r" (?:or|and) (?:less|under|below|lower|younger|earlier|fewer)",
}
_DAY, _CLOCK = r"\d{4}-\d\d-\d\d", r"\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?"
_AMOUNT = r"[-+]?(?:[$€£¥] ?)?-?(?:\d+(?:[,' ]\d{3}(?!\d))*(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?(?: ?[%$€£¥])?"
_POINT = rf"{_DAY}(?:[T ]{_CLOCK}(?:Z|[+-]\d\d:\d\d)?)?|{_CLOCK}|{_AMOUNT}"
_END = rf"({_POINT}|\x00\d+\x00)"
_RANGES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"([\[(\]]) ?{_END} ?(?:\.\.\.?|;|, ) ?{_END} ?([\])\[])",
        rf"()(?:from )?{_END}(?: ?(?:\.\.\.?|[-–—]) ?| to | through ){_END}(?: inclusive)?()",
        rf"()between {_END} (?:and|\x01) {_END}(?: inclusive)?()",
    )
]
_MATCHES = re.compile(
    r"(?:text that )?(does not )?(contain|(?:start|begin|end)(?=s? with))s?(?: with)? (.+)", re.IGNORECASE
)
_MISSING = re.compile(r"(?:is )?(not )?(?:missing|blank|empty|null)|\((?:blank|empty)\)", re.IGNORECASE)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Unquoted text like this is a test that was not understood, and must not pass for a category.
_NOT_A_LABEL = re.compile(
    r"[<>=*\x00\x01\"]|\.\.|\d ?(?:[-–—]|to) ?[$€£¥]?\d|\d ?\+|\d[/.]\d+[/.]\d|\d,\d"
    r"|^\d\d?\W?(?:MONTH)\w*\W+\d\d|^(?:MONTH)\w*\W+\d\d?\b".replace("MONTH", _MONTHS)
    + r"|^n/?a$|^\?$|^(?:except|other than|else)\b"
    rf"|^(?:{'|'.join(_BEFORE.values())}|between) [$€£¥]?\d|^\D*\d.*(?:{'|'.join(_AFTER.values())})$|^[$€£¥] ?\d",
    re.IGNORECASE,
)
_GRADE = r"(?-i:(?:[A-Z]\d?|AAA?|BBB?|CCC?)[+-]?)"
_STEP = rf"(?:{_GRADE}|(?:{_MONTHS}|mon|tue|wed|thu|fri|sat|sun)[a-z]*|[$€£¥]?[\d.:]+ ?[a-z]{{1,2}})"
# Unquoted text like this could be a category, but is more often a test in words.
_MAYBE_A_TEST = re.compile(
    rf"^{_STEP}(?: ?[-–—] ?| to | through ){_STEP}$|^(?:{'|'.join(_BEFORE.values())}) {_GRADE}$|^(?:at least|at most) "
    r"|^(?:better|worse|higher|lower) than |^(?:same|as above|ditto|others?|rest|any value|irrelevant|ignored?|〃)$"
    r"|^(?:same as|rest of|like|only|neither|excluding|excl\.?|is|in(?= (?-i:[A-Z]{2,3})$)|do(?:es)?(?: not|n.t)) "
    r"| (?:only|except|excluding|but not)\b|^!|^%|[a-z]%$|\d ?(?:-|max\.?|min\.?)$"
    r"|^(?-i:[A-Z]{2,3})(?:(?: ?/ ?| & | and )(?-i:[A-Z]{2,3}))+$",
    re.IGNORECASE,
)
_OR_BEYOND = re.compile(rf"(?:{'|'.join(_AFTER.values())}| (?:or|and) (?:better|worse))(?<!\+)$", re.IGNORECASE)
_NEGATION = re.compile(
    r"(none of |(?:is )?not in |(?:(?:all|any|anything|everything) )?(?:except|but|other than) |!= ?|<> ?"
    r"|(?:is )?not\b ?)(.+)",
    re.IGNORECASE,
)
_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False}


def hide_quoted(text: str) -> tuple[str, list[str]]:
    """The text on one line with a stand-in for each quoted part, and those parts."""
    quoted = _QUOTED.findall(text)
    numbers = iter(range(len(quoted)))
    return " ".join(_QUOTED.sub(lambda _: f"\x00{next(numbers)}\x00", text).split()), quoted


def show_quoted(text: str, quoted: list[str]) -> str:
    return _HIDDEN.sub(lambda found: quoted[int(found[1])], text)


def unquoted(text: str) -> str:
    """Text as it is, or what is inside if it is wholly in quotes or backticks."""
    if not _QUOTED.fullmatch(text):
        return text
    if text[0] in "“„":
        return text[1:-1]
    try:
        return str(loads(text, strict=False)) if text[0] == '"' else text[1:-1].replace("``", "`")
    except JSONDecodeError:  # people do not escape a backslash
        return text[1:-1]


def fragment(draft: Draft, text: str, place: str) -> str:
    """A condition or formula in the rule language, which must not reach beyond its own part of a statement."""
    hidden, quoted = hide_quoted(text)
    depth = 0
    for sign in re.findall(r"[(){}]", hidden):
        depth += 1 if sign in "({" else -1
        if depth < 0:
            break
    if depth or re.search(r'["`#]', hidden) or any("\n" in part for part in quoted):
        draft.fail(place, f"{shorten(text)!r} has a bracket or quote without its partner, or a '#'.")
    return show_quoted(hidden.translate(_SPELLINGS), [format_value(p[1:-1]) if p[0] in "“„" else p for p in quoted])


def is_plain_text(text: str) -> bool:
    """Whether an outcome reads back as this text without quotes."""
    special = text.lower() in {*ALWAYS, "true", "false"} or text.startswith((COMPUTED, '"', "`", "“", "„"))
    return text.isprintable() and text == text.strip() and not special and not re.fullmatch(_AMOUNT, text, re.I)


class Scale:
    """Keeps a column to one scale. Beside 20%, which is 0.2, a bare 30 may have lost its sign."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._percentages = draft, False
        self._bare: tuple[str, float] | None = None

    def note(self, number: float, is_percentage: bool, place: str) -> None:
        self._percentages |= is_percentage
        if not is_percentage and abs(number) > 1:
            self._bare = self._bare or (place, number)
        if self._percentages and self._bare:
            place, number = self._bare
            message = f"{format_value(number)} has no percent sign, but others in its column have, and 20% is 0.2."
            self._draft.fail(place, message, "Write the sign in all of them or in none.")


def result(draft: Draft, value: object, place: str, among_numbers: bool, scale: Scale) -> str:
    """An outcome or output. Among numbers, text is a formula."""
    if isinstance(value, date | time):
        return format_value(value.isoformat())
    if isinstance(value, int | float):
        scale.note(value, False, place)
        return format_outcome(value)
    text = str(value or "").strip()
    if text.lower() in ALWAYS - {"any", "anything", "all"}:
        draft.fail(place, "The row gives no value here.", 'Fill it in. Write "" for empty text.')
    if _QUOTED.fullmatch(text) and text[0] != "`":
        return format_value(unquoted(text))
    if text.lower() in ("true", "false"):
        return text.lower()
    if re.fullmatch(_AMOUNT, text, re.IGNORECASE):
        number = _Reader(draft, "", place, text, scale).value(text)
        exact = re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", text) and not isinstance(number, str)
        return text if exact else format_value(number)
    if among_numbers and re.fullmatch(r"[\w ]+", text) and text not in draft.types and not text.startswith(COMPUTED):
        draft.fail(place, f"{shorten(text)!r} is text, but its column gives numbers.")
    if text.startswith(COMPUTED) or among_numbers:
        return f"({fragment(draft, text.removeprefix(COMPUTED), place)})"
    return format_value(text)


def as_text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else format_value(value) if isinstance(value, float) else str(value)


def is_number(value: object) -> bool:
    return type(value) in (int, float) or (isinstance(value, str) and bool(re.fullmatch(_AMOUNT, value.strip())))


def signs(value: object) -> list[str]:
    """The currency and percent signs beside the numbers in a cell."""
    return re.findall(r"[$€£¥](?= ?-?\.?\d)|(?:(?<=\d)|(?<=\d ))[$€£¥%]", hide_quoted(str(value))[0])


def is_single_value(value: object) -> bool:
    """Whether the cell could be an outcome as well as a test."""
    if not isinstance(value, str):
        return value is not None
    hidden = hide_quoted(value.translate(_SPELLINGS))[0]
    if re.fullmatch(r"[^\s,]+(, ?[^\s,]+)+", hidden) and not is_number(value):
        return False
    return is_number(value) or (hidden.lower() not in ALWAYS and not _NOT_A_LABEL.search(_HIDDEN.sub("x", hidden)))


class Column:
    """Reads the cells under one input. `names` are those that a cell may compare it with."""

    def __init__(self, draft: Draft, name: str, values: list[object], names: Collection[str]) -> None:
        self._draft, self._name, self._names = draft, name, names
        texts = {fold(str(value)) for value in values if value is not None} - ALWAYS - OTHERWISE
        self._labels = {label.strip() for text in texts for label in text.split(",")} | {"true", "false"}
        declared = draft.inputs[name].text.rpartition(f"{format_name(name)}: ")[2] if name in draft.inputs else None
        flags = {label for label in self._labels if not _MISSING.fullmatch(label)} <= _BOOLEANS.keys()
        self._flags = flags if declared is None else declared.startswith("boolean")
        self._codes = bool(declared and re.match(r'(category|ordered) \{"|text', declared))
        self._known: dict[tuple[type, object], str | None] = {}
        self.scale = Scale(draft)

    def condition(self, value: object, place: str) -> str | None:
        """None if the cell always holds."""
        key = (type(value), value)
        if key not in self._known:
            self._known[key] = self._read(value, place)
        return self._known[key]

    def _read(self, value: object, place: str) -> str | None:
        text = as_text(value)
        if text.strip().lower() in ALWAYS:
            return None
        self._draft.suggest_type(self._name, "", place)
        reader = _Reader(
            self._draft, self._name, place, text, self.scale, self._flags, self._codes, self._labels, self._names
        )
        return reader.condition()


class _Reader:
    def __init__(
        self,
        draft: Draft,
        name: str,
        place: str,
        text: str,
        scale: Scale,
        flags: bool = False,
        codes: bool = False,
        labels: Collection[str] = (),
        names: Collection[str] = (),
    ) -> None:
        self._draft, self._name, self._place, self._text, self._scale = draft, name, place, text, scale
        self._flags, self._codes, self._labels, self._names = flags, codes, labels, names
        self._subject = format_name(name)
        self._quoted: list[str] = []

    def condition(self) -> str:
        if re.search(r"[\x00\x01]", self._text):
            self._fail("It holds a control character.")
        hidden, self._quoted = hide_quoted(
            re.sub(r"(?<![,;\s])[ \t]*\r?\n\s*(?!and |or )(?=\S)", ", ", self._text.strip())
        )
        hidden = re.sub(rf"(between {_END}) and ", "\\1 \x01 ", hidden.translate(_SPELLINGS), flags=re.IGNORECASE)
        return self._any(re.sub(r"\b(\d{4})/(\d\d)/(\d\d)\b", r"\1-\2-\3", hidden), 0)

    def _fail(self, cause: str, hint: str = "") -> NoReturn:
        self._draft.fail(self._place, f"Cannot read {shorten(self._text)!r}. {cause}", hint)

    def _any(self, text: str, depth: int) -> str:
        if depth > MAX_CONDITION_DEPTH:
            self._fail("It is nested too deeply.")
        if found := self._simple(text):
            return found
        for word, separator in (("or", " or "), ("and", " and | & |, (?=<)")):
            parts = _split(text, separator)
            if len(parts) > 1 and not all(self._is_label(part) for part in parts[1:]):
                if "," in separator and re.search(", <", text) and not re.fullmatch(rf">=? ?{_END}, <=? ?{_END}", text):
                    continue
                if re.search(", <", text) and word == "and":
                    self._fail("The comma could mean 'and' or 'or'.", "Write the word.")
                return f" {word} ".join(f"({self._any(part, depth + 1)})" for part in parts)
        if re.fullmatch(rf"\({_AMOUNT}\)", self._text.strip()):
            self._fail("Brackets could mean a negative amount.", "Write it with a minus sign, or without brackets.")
        if text.startswith("(") and text.endswith(")") and _split(text, " |,") == [text]:
            return self._any(text[1:-1].strip(), depth + 1)
        if found_not := _NEGATION.fullmatch(text):
            word, rest = found_not.groups()
            # As in "Not Verified", which may well stand beside "Verified".
            titled = (
                word[0] == "N" and word[-1] in " t" and rest[0].isalpha() and not re.fullmatch("[A-Z, ]{1,3}", rest)
            )
            unknown = rest[0].islower() and fold(rest) not in self._labels
            if word.lower() == "not " and (titled or unknown) and not self._simple(rest) and "," not in rest:
                self._fail("It could be a value, or the opposite of one.", f'Write "{text}", or: not "{rest}".')
            return f"not ({self._any(rest, depth + 1)})"
        return self._listed(re.sub(r"^(?:one of |any of |in (?=[({])|= ?)", "", text, flags=re.IGNORECASE), depth)

    def _is_label(self, text: str) -> bool:
        """Whether `and` or `or` before this belongs to a list or a name, as in "Trinidad and Tobago"."""
        return not (self._simple(text) or re.match(r"(?i)\(|not\b|none of|one of|!=|<>", text))

    def _listed(self, text: str, depth: int) -> str:
        if any(_OR_BEYOND.search(part) and not self._simple(part) for part in _split(text, "[,;|]")):
            self._fail("Text has no order.", "List the values, or put text in double quotes.")
        if text[:1] + text[-1:] in ("()", "{}"):
            text = text[1:-1].strip()
        if re.fullmatch(_AMOUNT, text) and re.search(r",0|[$€£¥.]", text):
            members = [text]
        elif re.search(r"\d,\d", text) and not re.fullmatch(r"\d{1,2}(,\d{1,2}){2,}", text):
            self._fail("A comma between digits could end a value.", "Put a space after it, or write 1000 and 1.5.")
        else:
            members = _split(text, r", or |[,;|]| or ")
        tests = [self._simple(member) for member in members]
        if _MATCHES.fullmatch(members[0]) and any(
            not t and not _HIDDEN.match(m) for m, t in zip(members, tests, strict=True)
        ):
            self._fail("The later values could be whole texts or parts.", "Repeat the test before each.")
        values = [self._literal(member) for member, test in zip(members, tests, strict=True) if test is None]
        among = (
            [f"{self._subject} in {{{', '.join(values)}}}"]
            if values[1:]
            else [f"{self._subject} = {v}" for v in values]
        )
        return " or ".join([*among, *(f"({test})" for test in tests if test)])

    def _simple(self, text: str) -> str | None:
        """A bound, a range or another test that is more than a value."""
        if found := _MISSING.fullmatch(text):
            return f"{self._subject} is {'not ' * bool(found[1])}missing"
        if not re.fullmatch(_POINT, text, re.IGNORECASE):
            for pattern in _RANGES:
                if found := pattern.fullmatch(text):
                    return self._range(*found.groups())
        for op, words in _BEFORE.items():
            if found := re.fullmatch(rf"(?:{words}) ?({_END}|true|false)", text, re.IGNORECASE):
                return f"{self._subject} {op} {self._literal(found[1])}"
            found = re.fullmatch(rf"(?:{words}) ?(.+)", text, re.IGNORECASE)
            if found and found[1] in self._names:
                self._draft.pair(self._name, op, found[1], self._place)
                return f"{self._subject} {op} {format_name(found[1])}"
        for op, words in _AFTER.items():
            if found := re.fullmatch(rf"({_POINT})(?:{words})", text, re.IGNORECASE):
                return f"{self._subject} {op} {self._literal(found[1])}"
        if (found := _MATCHES.fullmatch(text)) and _split(found[3], " or | and |,") == [found[3]]:
            self._draft.suggest_type(self._name, "text", self._place)
            needle = format_value(unquoted(show_quoted(found[3], self._quoted)))
            op = {"c": "contains", "e": "ends with"}.get(found[2][0].lower(), "starts with")
            return f"{'not ' * bool(found[1])}{self._subject} {op} {needle}"
        return None

    def _range(self, opening: str, low: str, high: str, closing: str) -> str:
        if self._codes and not _HIDDEN.match(low):
            self._fail("It could be a range or a value.", "Put text in double quotes.")
        if high.endswith("%") and not low.endswith("%"):
            low += "%"
        ends = self.value(low), self.value(high)
        if type(ends[0]) is type(ends[1]) and not isinstance(ends[0], str) and str(ends[0]) != str(ends[1]):
            backwards = ends[0] > ends[1] if isinstance(ends[0], float) else str(ends[0]) > str(ends[1])  # type: ignore[operator]
            if backwards:
                self._fail("The range runs backwards.", "Write the lower end first, and text in double quotes.")
        low, high = self._literal(low), self._literal(high)
        if opening in "[" and closing in "]":
            return f"{self._subject} between {low} and {high}"
        above, below = ">=" if opening == "[" else ">", "<=" if closing == "]" else "<"
        return f"{self._subject} {above} {low} and {self._subject} {below} {high}"

    def _literal(self, text: str) -> str:
        return self._draft.literal(self._name, self.value(text), self._place)

    def value(self, text: str) -> Value:
        if _HIDDEN.fullmatch(text):
            return unquoted(show_quoted(text, self._quoted))
        if self._flags and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        if re.fullmatch(r"0\d+", text) or (self._codes and re.fullmatch(_POINT, text)):
            return text
        if re.fullmatch(_AMOUNT, text, re.IGNORECASE):
            return self._number(text)
        if re.fullmatch(_POINT, text, re.IGNORECASE):
            return self._moment(text)
        if not text or text.lower() in ALWAYS | OTHERWISE or _NOT_A_LABEL.search(text):
            self._fail("It is no test that is known.", 'Write tests as < 18, 18..25 or 2024-01-31, and text as "a".')
        if len(text) > 2 and text[0] == text[-1] == "'":
            return text[1:-1]
        parts = re.split(" ?/ ?| & | and ", fold(text))
        if _MAYBE_A_TEST.search(text) or (parts[1:] and any(part in self._labels for part in parts)):
            self._fail(
                f"{shorten(text)!r} could be a value or a test.", "Put a value in double quotes, or list the values."
            )
        return text

    def _number(self, text: str) -> float:
        if re.search(r"(?<![\d.,])(?:[1-9]\d{0,2}\.\d\d0(?!\d| ?%)|0\d*,|\d{4,},)", text):
            self._fail("Its mark could be a decimal mark or group thousands.", "Write numbers as 1000 and 1.5.")
        digits = re.sub(r"[$€£¥%,' ]", "", text)
        number = as_number(digits)
        if number is None or abs(number) == float("inf") or re.search(r"[eE][+-]?\d{5}", digits):
            self._fail("It is no number that float64 holds.", "Put a code in double quotes.")
        self._scale.note(number, text.endswith("%"), self._place)
        return float(Decimal(digits) / 100) if text.endswith("%") else number

    def _moment(self, text: str) -> Value:
        try:
            if re.fullmatch(_DAY, text):
                return date.fromisoformat(text)
            padded = re.sub(r"(?<![\d:])(\d:)", r"0\1", text.upper())
            if re.fullmatch(_CLOCK, text):
                return time.fromisoformat(padded)
            moment = datetime.fromisoformat(padded)
            return moment.astimezone(UTC) if moment.tzinfo else moment
        except (ValueError, OverflowError):
            self._fail("There is no such date or time.")


def _split(text: str, separator: str) -> list[str]:
    """The parts between the separators that stand outside brackets. `18 or more` and `[1..2)` stay whole."""
    parts, start, depth = [], 0, 0
    whole = rf"[\[(\]] ?{_END} ?\.\. ?{_END} ?[\])\[]|(?<=[\d%])(?:{'|'.join(_AFTER.values())})(?=$|[,)]| or | and )"
    for found in re.finditer(rf"{whole}|(?P<open>[({{])|(?P<close>[)}}])|(?P<cut>{separator})", text, re.IGNORECASE):
        depth += (found.lastgroup == "open") - (found.lastgroup == "close")
        if found.lastgroup == "cut" and not depth:
            parts.append(text[start : found.start()].strip())
            start = found.end()
    return [*parts, text[start:].strip()]
