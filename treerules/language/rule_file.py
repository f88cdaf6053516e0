"""A rule file that other programs may change while we work on it."""

import hashlib
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from treerules.language.parse import is_json, read_rule_text
from treerules.language.source_text import LINE_END
from treerules.model.errors import TreeRulesError
from treerules.support.atomic import atomic_path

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
        return LINE_END.sub("\n", self.content.removeprefix(_BOM))

    def edited(self, text: str) -> "Revision":
        """An editor's `text` with this revision's byte order mark, in which each line that stays keeps its line end."""
        lines, old_ends = LINE_END.split(text), LINE_END.findall(self.content)
        ends = [max(dict.fromkeys(old_ends), key=old_ends.count, default="\n")] * (len(lines) - 1)
        if len(set(old_ends)) > 1:
            matcher = SequenceMatcher(None, self.text.split("\n")[:-1], lines[:-1])
            for _, old_start, old_end, start, end in matcher.get_opcodes():
                kept = min(old_end - old_start, end - start)
                ends[start : start + kept] = old_ends[old_start : old_start + kept]
        for at in range(1, len(ends)):
            if (ends[at - 1], lines[at], ends[at]) == ("\r", "", "\n"):  # two line ends that would be read as one
                ends[at] = "\r\n"
        content = "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True))
        return Revision(_BOM * self.content.startswith(_BOM) + content)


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
