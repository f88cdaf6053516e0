"""Which spellings of a category count as that category."""

from collections import Counter

from treerules.model.schema import Input
from treerules.model.values import fold


def twin_categories(item: Input) -> tuple[str, ...]:
    """Categories that differ from another only in case or outer spaces. Each has just its own spelling."""
    texts = [value for value in item.categories if isinstance(value, str)]
    counts = Counter(map(fold, texts))
    return tuple(text for text in texts if counts[fold(text)] > 1)
