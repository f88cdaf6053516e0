"""How the editor colours the language."""

from treerules.language.calculations import FUNCTION_NAMES
from treerules.language.lark_parser import KEYWORDS, PATTERNS
from treerules.language.literals import RESERVED
from treerules.model.seen import PARTS

# These words are common as names, so they are coloured only in the phrases that they belong to.
_PHRASES = (
    r"purpose\s+(?:costs|class\s+weights|weighted|counted|flags|flag\s+rate|min\s+precision|monotone)|starts\s+at"
    r"|probability\s+of|and\s+the\s+odds\s+(?:double|halve)\s+every"
    r"|score(?=\s+\S+\s+starts)"
)
_PHRASE_WORDS = frozenset(
    {"at", "class", "costs", "counted", "flag", "flags", "held", "min", "on", "out", "precision", "purpose", "rate"}
    | {"double", "every", "halve", "odds", "of", "points", "probability", "the"}
    | {"monotone", "rows", "score", "weighted", "seen", *PARTS}
)


def token_styles() -> list[tuple[str | None, str]]:
    """Styles with their patterns, which JavaScript can read; the first that matches wins."""
    string, word_end = PATTERNS["STRING"], r"(?![\p{L}\p{N}_])"
    keywords = [word for word in KEYWORDS.values() if word not in _PHRASE_WORDS]
    namelike = "|".join(word for word in keywords if word not in RESERVED and word != "rule")
    return [
        ("comment", PATTERNS["COMMENT"]),
        ("meta", rf'(?:counts|weights)\s*\{{(?:{string}|[^}}"])*\}}|measured\s+{string}'),
        ("meta", rf'held\s+out\s+{string}[^"#]*{string}'),
        ("meta", rf'seen\s+\d+\s+rows|(?:{"|".join(PARTS)})\s*\{{(?:{string}|[^}}"])*\}}'),
        ("string", string),
        ("number", rf"{PATTERNS['DATE']}|\d\d?:\d\d(?::[\d.]+)?|{PATTERNS['NUMBER']}"),
        (None, rf"(?:{namelike})(?=\s*[<>=!:])|[\p{{L}}\p{{N}}_]+(?:\.[\p{{L}}_][\p{{L}}\p{{N}}_]*)+"),
        ("keyword", rf"(?:{_PHRASES}|{'|'.join(keywords)}){word_end}|(?:{'|'.join(FUNCTION_NAMES)})(?=\s*\()"),
        ("operator", f"{PATTERNS['COMPARATOR']}|="),
        (None, r"[\p{L}\p{N}_]+|`[^`]*`"),
    ]
