"""From a table to a tree, and from trees to rules. The steps of the c45 method are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from treerules.support.libraries import require

if TYPE_CHECKING:
    from treerules.api.steps import extract, grow, prune, rank, select

require("numba")

__all__ = ["extract", "grow", "prune", "rank", "select"]


def __getattr__(name: str) -> Any:
    """The steps are imported on first use, so that importing one module of this package stays cheap."""
    if name not in __all__:
        raise AttributeError(f"module 'treerules.learn' has no attribute {name!r}")
    return getattr(import_module("treerules.api.steps"), name)


def __dir__() -> list[str]:
    return __all__
