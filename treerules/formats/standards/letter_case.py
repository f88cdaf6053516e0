"""Ignoring letter case in engines that can only make text upper case or lower case."""

from treerules.model.conditions import TextMatch


def caseless(text: str) -> str:
    """What the exports make of a value before they compare it. It is `fold`, but for Unicode normalisation."""
    return text.strip().upper().lower().replace("ς", "σ")


def needle_of(test: TextMatch) -> str:
    return caseless(f"|{test.value}|")[1:-1]
