"""Which spellings of a text count as that text, in engines that lack `fold`."""

from collections import Counter
from collections.abc import Callable

from treerules.formats.lowering import typed_markers
from treerules.model.conditions import TextMatch
from treerules.model.schema import Input
from treerules.model.values import fold


def caseless(text: object) -> str:
    """What DMN and PMML make of a value before they compare it. It is `fold`, but for Unicode normalisation."""
    return str(text).strip().upper().lower().replace("ς", "σ")


def needle_of(test: TextMatch) -> str:
    return caseless(f"|{test.value}|")[1:-1]


def twin_categories(item: Input, read: Callable[[str], str] = fold) -> tuple[str, ...]:
    """Categories that differ from another only in case or outer spaces. Each has just its own spelling."""
    texts = [value for value in item.categories if isinstance(value, str)]
    counts = Counter(map(read, texts))
    return tuple(text for text in texts if counts[read(text)] > 1)


def spared_categories(item: Input, read: Callable[[str], str] = fold) -> tuple[str, ...]:
    """Categories that read like a missing marker. In their own spelling they are values all the same."""
    markers = {read(str(marker)) for marker in typed_markers(item)}
    return tuple(value for value in item.categories if isinstance(value, str) and read(value) in markers)
