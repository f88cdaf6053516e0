"""Aligned tables as plain text."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from treerules.language.display import Table, printable


def text_table(header: Sequence[object], rows: Iterable[Sequence[object]], text_columns: int = 1) -> Table:
    """The first `text_columns` are aligned left, the others right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(position: int, cell: str) -> str:
        padding = " " * (widths[position] - cell_len(cell))
        return cell + padding if position < text_columns else padding + cell

    table = Table("\n".join("  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines))
    table.lines, table.text_columns = lines, text_columns
    return table
