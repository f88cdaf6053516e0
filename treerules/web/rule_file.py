"""A rule file that other programs may change while we work on it."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from treerules.language.parse import is_json, read_rule_text
from treerules.model.errors import TreeRulesError
from treerules.support.atomic import atomic_path

_LINE_END = re.compile(r"\r\n?|\n")
_BOM = "\ufeff"


class ChangedOnDiskError(TreeRulesError):
    """The file is no longer the one that was read."""


class Revision(NamedTuple):
    """The content of the file at one time, exactly as it is on disk."""

    content: str

    @property
    def version(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()

    @property
    def text(self) -> str:
        """As an editor holds it: with plain line ends and no byte order mark."""
        return _LINE_END.sub("\n", self.content.removeprefix(_BOM))

    def edited(self, text: str) -> "Revision":
        """An editor's `text` with the line ends and byte order mark of this revision."""
        line_end = _LINE_END.search(self.content)
        return Revision(_BOM * self.content.startswith(_BOM) + _LINE_END.sub(line_end[0] if line_end else "\n", text))


def read_revision(path: Path) -> Revision:
    content = read_rule_text(path)
    if is_json(content):
        raise TreeRulesError(f"{path} is a JSON export. Only the text of a .rules file can be changed in place.")
    return Revision(content)


def replace_revision(path: Path, old: Revision, new: Revision) -> None:
    """Write `new` atomically, unless the file differs from `old`."""
    with atomic_path(path) as temporary:
        temporary.write_text(new.content, encoding="utf-8", newline="")
        # Compared just before the rename, so that another program has the least time to change the file unnoticed.
        if path.exists() and Revision(read_rule_text(path)) != old:
            raise ChangedOnDiskError(f"Not saved: {path.name} was changed on disk meanwhile.")
