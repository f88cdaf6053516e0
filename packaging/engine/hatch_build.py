"""Builds treerules-engine from the source of treerules. Symbolic links would not survive a checkout on Windows."""

import re
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).resolve().parent
# A source archive carries its own copy.
SOURCE = HERE if (HERE / "treerules").is_dir() else HERE.parents[1]


def version() -> str:
    return re.findall(r'^__version__ = "(.+)"', (SOURCE / "treerules/__init__.py").read_text("utf-8"), re.MULTILINE)[0]


class SharedSource(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, dict[str, str]]) -> None:
        grammar = "treerules/grammar" if self.target_name == "wheel" else "grammar"
        build_data["force_include"] |= {str(SOURCE / "treerules"): "treerules", str(SOURCE / "grammar"): grammar}
