"""`fold` for a whole Arrow array of strings."""

from typing import Any

import numpy as np

from treerules.model.values import fold

_SPACES = "".join(filter(str.isspace, map(chr, range(128))))


def fold_all(texts: Any) -> Any:
    """Blank text becomes null. Arrow has no full case folding, so text beyond ASCII goes through Python."""
    import pyarrow as pa
    import pyarrow.compute as pc

    folded = pc.ascii_lower(texts)
    # Most columns are printable ASCII without a space, which one pass over their bytes shows.
    if np.frombuffer(folded.buffers()[2] or b"", np.int8).min(initial=127) <= ord(" "):
        folded = pc.ascii_trim(folded, _SPACES)
        foreign = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
        if foreign.true_count:
            coded = texts.filter(foreign).dictionary_encode()
            distinct = pa.array(map(fold, coded.dictionary.to_pylist()), texts.type)
            folded = pc.replace_with_mask(folded, foreign, distinct.take(coded.indices))
    blank = pc.equal(pc.binary_length(folded), 0)
    return pc.if_else(blank, None, folded) if blank.true_count else folded
