"""CSV as people save it gives the table that the clean file gives, or a message that names the cause."""

import csv
import gzip
import io
import random
import sys
import tracemalloc

import pytest

from treerules import TreeRulesError
from treerules.data.files.cells import join_cells
from treerules.data.files.opening import open_source
from treerules.data.files.options import ReadOptions
from treerules.data.files.reader import read_table
from treerules.data.files.sources import quoting

CLEAN = "amount,home,status\n1200.5,propriétaire,good\n80,locataire,bad\n,propriétaire,good\n"
EXPECTED = {"amount": [1200.5, 80, None], "home": ["propriétaire", "locataire", "propriétaire"]}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ReadOptions(**options), target="status")

    return read


def values(table):
    return table.X.astype(object).where(table.X.notna(), None).to_dict("list")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", ", ", " ; ")),
        CLEAN + "\nExported on Monday\nPage 1\n",
        CLEAN + "(3 rows)\n",
        CLEAN + "Source: the ledger,,\n",
        CLEAN + "Total,,\n",
        "amount,home,status\n" + "".join(f"{n},{row}\n" for n, row in enumerate(CLEAN.splitlines()[1:], 1)),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n  \n", ",\n")),
        CLEAN.rstrip(),
        CLEAN + ",,\n,,\n\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace("1200.5", "1.200,50"),
        CLEAN.replace("1200.5", '"1,200.50"'),
        CLEAN.replace(",locataire", ', "locataire" '),
        CLEAN.replace("amount,home,status", " amount , home , Status "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Loans, all branches\n\n" + CLEAN,
        "Loans;;\nExported;today;\n;;\n" + CLEAN.replace(",", ";"),
        "Money,Person,Result\n" + CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_reads_like_the_clean_file(read, content):
    table = read(content)
    assert values(table) == EXPECTED
    assert table.y.tolist() == ["good", "bad", "good"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,a ,status\n1,2,x\n", r"duplicate columns named 'a' \(columns 1, 2\)"),
        ("a,b,status\n1,2,x\n\n1,2\n", "Row 4 has 2 cells, but the header has 3"),
        ("a,b,status\n1,2,x,9\n1,2,x,9\n", "Row 2 has 4 cells, but the header has 3"),
        ('a,status\n1,x\n2,"y\n3,x\n', "quote that opens in row 3"),
        ('a,status\n1,"y\n2,x\n3,"x"\n', "quote that opens in row 2"),
        ("a,status\nb,x\n\ufeffa,status\nb,y\n", "row 3: The header is repeated"),
        ("a,stats\n1,x\n", "no column 'status', the target. Did you mean 'stats'"),
        ("a,status\n1,\n2,?\n", "blank in every row"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(TreeRulesError, match=message):
        read(content)


def test_row_numbers_count_titles_blank_lines_and_cells_of_several_lines(read):
    rows = "".join(f"{n},x,good\n" for n in range(20))
    with pytest.raises(TreeRulesError, match=r"row 26: Column 'a' holds numbers, but also 'ten'"):
        read(f'Title\na,b,status\n1,"two\nlines",good\n\n{rows}ten,x,bad\n')


def test_nothing_is_dropped_silently(read):
    table = read("Title\n" + CLEAN + "5,locataire,\n,,\n")
    assert len(table) == 3
    assert table.notes == (
        "Took row 2 as the header and skipped 1 row above it (--header-row).",
        "Skipped 1 empty row at the end.",
        "Left out 1 row with a blank target ('status').",
    )


def test_options_override_guesses(read):
    content = "status:x\n" + CLEAN.replace(",", ":")
    assert values(read(content.encode("mac-roman"), delimiter=":", encoding="mac-roman", header_row=2)) == EXPECTED
    with pytest.raises(TreeRulesError, match=r"Line 2 is not utf-8 text.*--encoding"):
        read(CLEAN.encode("cp1252"), encoding="utf-8")
    with pytest.raises(TreeRulesError, match="no known encoding"):
        read(CLEAN, encoding="base64")


def test_encoding_shows_only_far_into_the_file(read):
    table = read(("home,status\n" + "rent,good\n" * 20_000 + "propriétaire,bad\n").encode("cp1252"))
    assert table.X["home"].iloc[-1] == "propriétaire"
    assert "cp125" in table.notes[0]


def test_quotes_within_a_bare_cell_are_text(read):
    assert values(read('name\tstatus\n5" pipe\tx\n"Big" Joe\ty\n')) == {"name": ['5" pipe', '"Big" Joe']}


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    assert values(read_table("-", target="status")) == EXPECTED


@pytest.mark.parametrize("seed", range(60))
def test_cells_written_by_the_csv_module_come_back_at_any_block_size(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(quoting, "BLOCK_CHARACTERS", rng.choice([1, 7, 50, 10_000]))
    delimiter, width = rng.choice(",;\t"), rng.randint(1, 4)
    pieces = ["a", "é", " ", '"', '""', ",", ";", "\t", "\n", "\r\n", ', "', "1", "\ufeff"]
    rows = [["".join(rng.choices(pieces, k=rng.randrange(5))) for _ in range(width)] for _ in range(30)]
    rows.append(["end"] * width)
    path = tmp_path / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter=delimiter, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
        writer.writerows([[f"c{n}" for n in range(width)], *rows])
    options = ReadOptions(encoding="utf-8", delimiter=delimiter)
    cells = join_cells(list(open_source(path, options, ["c0"]).batches()))
    assert [list(row) for row in zip(*(column.to_pylist() for column in cells.columns), strict=True)] == rows


def test_rows_between_two_stray_quotes_are_refused(read):
    content = 'n\tpart\tstatus\n1\tbolt\ta\n2\t"\ta\n3\tnut\tb\n4\t"\tb\n'
    with pytest.raises(TreeRulesError, match="row 3: A quoted cell holds what looks like 2 further rows"):
        read(content)
    assert len(read(content, delimiter="\t")) == 2
    assert not read('n,address,status\n1,"1 High St, Leeds, Yorkshire\nUK",a\n').notes


def test_opening_a_file_holds_only_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr("treerules.data.files.sources.text.BLOCK_CHARACTERS", 1000)
    path = tmp_path / "large.csv"
    path.write_text(CLEAN + ("80,locataire," + "é" * 100 + "\n") * 100_000, "utf-8")
    open_source(path, ReadOptions(), ())  # loads the libraries
    tracemalloc.start()
    try:
        source = open_source(path, ReadOptions(), ())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert not source.guessed_encoding
    assert peak < path.stat().st_size
