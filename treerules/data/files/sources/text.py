"""Files of text, and what may be built on a guess of their encoding."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TextIO

import chardet
from chardet import EncodingEra

from treerules.data.files.cells import BLOCK_CHARACTERS, Source
from treerules.model.values import shown

_RIVAL_SHARE = 0.5  # of the best candidate's confidence
# Where DOS, Mac and ISO pages have letters and those of Windows mostly signs. Excel still offers the first two.
_OLDER_LETTERS = re.compile(rb"[A-Za-z][\x80-\xbf]|[\x80-\xbf][A-Za-z]")
_OLDER_ERAS = EncodingEra.MODERN_WEB | EncodingEra.DOS | EncodingEra.LEGACY_MAC | EncodingEra.LEGACY_ISO
_OLDER_SHARE = 0.85  # these need not lead, since chardet is often surest of a Windows page on a DOS or Mac file
_DOS_PAGES = ("cp850", "cp852")  # of Excel's "CSV (MS-DOS)" in Europe, which have letters among those of Windows too
_LATIN = re.compile("[A-Za-z\xc0-\u024f]")
_MIXED_SCRIPTS = re.compile(
    "[A-Za-z][\u0370-\u1dff\u2500-\U0010ffff]|[\u0370-\u1dff\u2500-\U0010ffff][A-Za-z]|[\x80-\x9f]"
)


class TextSource(Source):
    def __init__(self, path: Path, label: str, encoding: str | None) -> None:
        super().__init__(label)
        self._path = path
        self._candidates = {encoding: 1.0} if encoding else _candidates(path, EncodingEra.MODERN_WEB)
        best = next(iter(self._candidates))
        try:
            self._encoding = "utf-8" if best == "ascii" else codecs.lookup(best).name
            "a".encode(self._encoding)  # refuses codecs such as base64, which are not for text
        except LookupError:
            raise self.error(f"{encoding!r} is no known encoding. Try utf-8, utf-16 or cp1252.") from None
        self.needs_bom = self._encoding != "utf-8"
        if not encoding and not self._encoding.startswith("utf"):
            self.guessed_encoding = self._encoding
            self.note(f"The text is not UTF-8, and was read as {self._encoding} (--encoding).")

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """The text from its start, with line ends as they are and no byte-order mark."""
        try:
            with self._path.open(encoding=self._encoding, newline="") as stream:
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
        except UnicodeError:
            line = self._first_line_not_in(self._encoding)
            raise self.error(f"Line {line} is not {self._encoding} text. Correct it, or use --encoding.") from None

    def refuse_guesses(self, texts: Iterable[object]) -> None:
        for text in texts if self.guessed_encoding else ():
            if not isinstance(text, str) or text.isascii():
                continue
            # Confidence tells scripts apart, but not which accent a Latin letter has.
            least = 0 if _LATIN.search(text) else _RIVAL_SHARE * max(self._candidates.values())
            rivals = ["utf-8", *(name for name, confidence in self._candidates.items() if confidence >= least)]
            rivals += self._older_rivals(text)
            for rival in rivals:
                with suppress(UnicodeError):
                    other = text.encode(self._encoding).decode(rival)
                    if other != text and (
                        rival == "utf-8" or _MIXED_SCRIPTS.search(text) or not _MIXED_SCRIPTS.search(other)
                    ):
                        raise self.error(
                            f"Line {self._first_line_not_in('utf-8')} is not UTF-8, and the encoding matters: "
                            f"{shown(text)} in {self._encoding} is {shown(other)} in {rival}. "
                            "Correct the line, or name the encoding with --encoding."
                        )

    def _older_rivals(self, text: str) -> list[str]:
        found, content = self._older_candidates, text.encode(self._encoding, "replace")
        least = _OLDER_SHARE * found.get(next(iter(self._candidates)), 0)
        likely = [name for name, confidence in found.items() if confidence >= least]
        if _OLDER_LETTERS.search(content):
            return likely
        if not _LATIN.search(text):
            return []
        # Files in the Western page are so common that only a likely rival puts their words in doubt.
        usual = [name for name in _DOS_PAGES if name in likely or self._encoding != "cp1252"]
        pages = usual if _is_wordlike(text) else list(found)
        return [name for name in pages if _is_wordlike(content.decode(name, "replace"))]

    @cached_property
    def _older_candidates(self) -> dict[str, float]:
        return _candidates(self._path, _OLDER_ERAS)

    def _first_line_not_in(self, encoding: str) -> int:
        with self._path.open(encoding=encoding, errors="replace") as stream:
            return next((number for number, line in enumerate(stream, 1) if "\ufffd" in line), 1)


def _is_wordlike(text: str) -> bool:
    """Whether all that is beyond ASCII are letters, in words whose capitals stand where capitals do."""
    words = (word for word in re.findall("[A-Za-z\x80-\U0010ffff]+", text) if not word.isascii())
    return all(word.isalpha() and (word.islower() or word.istitle() or word.isupper()) for word in words)


def _candidates(path: Path, eras: EncodingEra) -> dict[str, float]:
    """The confidence in each encoding that fits, highest first."""
    with path.open("rb") as stream:
        start = stream.read(BLOCK_CHARACTERS + 1)  # one more tells chardet that the last character may be cut
    found = chardet.detect_all(
        start, ignore_threshold=True, encoding_era=eras, max_bytes=BLOCK_CHARACTERS, compat_names=False
    )
    return {each["encoding"] or "utf-8": each["confidence"] for each in found}
