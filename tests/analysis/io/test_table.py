import gzip

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.errors import InputError
from analysis.core.inputs import InputFile
from analysis.io.tables.layout import TableColumn
from analysis.io.tables.table import read_table, write_table

COLUMNS = [TableColumn("frame", int), TableColumn("x"), TableColumn("label", str, ("class",), required=False)]
ROWS = [(1, 2.5, "épi"), (20, -1234.25, "b")]


def read(folder, content, name="table.csv", columns=COLUMNS, **options):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(InputFile(path, name), columns, **options)


@pytest.mark.parametrize(
    "content",
    [
        "frame,x,label\n1,2.5,épi\n20,-1234.25,b",
        "frame;x;label\r\n1;2,5;épi\r\n20;-1.234,25;b\r\n".encode("cp1252"),
        "frame\tx\tlabel\r1\t2,5\tépi\r20\t−1 234,25\tb".encode("utf-16"),
        '\ufeffFrame, X (px) ,CLASS\n1.0,"2.5", épi \n20,"-1,234.25",b',
        "On frame and x\n\nsep=,\nframe,x,label,,\n\n1,2.5,épi,,\n,,,,\n# a note\n20,-1234.25,b\n\n",
        "label|other|x|frame\népi|?|2.5e0|1\nlabel|other|x|frame\nb|?|-1234.25|20",
        "frame   x   label\n  1   2.5   épi\n 20  -1234.25  b",
        "frame,x,label\n-,(px),\n1,2.5,épi\n20,-1234.25,b",
        "frame,x,label\nframes,pixels,text\n1,2.5,épi\n20,-1234.25,b",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content).select("frame", "x", "label").rows() == ROWS


def test_a_workbook_and_a_gzipped_table_read_the_same(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        workbook.add_worksheet("Notes").write(0, 0, "Nothing here")
        sheet = workbook.add_worksheet("Data")
        for index, row in enumerate([("A title",), (), ("Frame", "X", "Label"), *ROWS]):
            sheet.write_row(index + 1, 1, row)
    table = read(tmp_path, (tmp_path / "book.xlsx").read_bytes(), "BOOK.XLSX")
    assert table.rows() == [(*ROWS[0], 5), (*ROWS[1], 6)]
    assert read(tmp_path, gzip.compress(b"frame,x\n1,2.5"), "t.csv.gz").rows() == [(1, 2.5, 2)]


def test_a_cell_merged_over_rows_holds_for_each(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate([("frame", "x", "label"), (1, 1), (2, 2)]):
            sheet.write_row(index, 0, row)
        sheet.merge_range(1, 2, 2, 2, "both")
    assert read(tmp_path, (tmp_path / "book.xlsx").read_bytes(), "b.xlsx")["label"].to_list() == [
        "both",
        "both",
    ]


@pytest.mark.parametrize(
    "content",
    ["1\t2.5\tépi\n20\t-1234.25\tb", "Points\n1;2,5;épi\n20;-1234,25;b", "1 2,5 épi\n20 -1234,25 b"],
)
def test_a_table_without_a_header_is_read_in_order_where_that_is_allowed(tmp_path, content):
    assert read(tmp_path, content, "cells", headerless=True).select("frame", "x", "label").rows() == ROWS
    with pytest.raises(InputError, match="no column named"):
        read(tmp_path, content)


@pytest.mark.parametrize(("other", "value"), [("0,5", 1.234), ("0.5", 1234)])
def test_a_number_that_reads_two_ways_follows_the_others(tmp_path, other, value):
    assert read(tmp_path, f"frame;x\n1;1,234\n2;{other}")["x"][0] == value


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("frame;x\n1;1,234", "line 2, x is '1,234', which could have decimals or thousands"),
        ("frame;x\n1;1.234", "could have decimals or thousands"),
        ("frame,x\n1,2,5", "Line 2 has 3 values"),
        ("frame,x\n1,2\n\n2,two", "line 4, x is 'two', which is not a number"),
        ("frame,x\n1,inf", "not a number"),
        ("frame,x\n1.5,2", "not a whole number"),
        ("frame,x\n1,NA", "Line 2 has no x"),
        ("frame,x (µm)\n1,2", "no column named x. Its header reads: frame, x (µm)"),
        ("frame,x,X\n1,2,3", "Two columns are named x"),
        ("frame,x\n", "no rows"),
        ('frame,x,label\n1,2,"open\n2,3,b\n3,4,c\n', "quotation marks"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "not a table"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(tmp_path, content, words):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, content)
    assert words in refusal.value.message and refusal.value.file == "table.csv"


@given(
    st.lists(st.tuples(st.integers(0, 10**7), st.integers(-(10**8), 10**8)), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("|", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_numbers_come_back_in_any_dialect(tmp_path_factory, rows, dialect, encoding):
    separator, mark = dialect
    lines = [
        f"frame{separator}x",
        *(f"{frame}{separator}{f'{x / 100:.2f}'.replace('.', mark)}" for frame, x in rows),
    ]
    table = read(tmp_path_factory.getbasetemp(), "\n".join(lines).encode(encoding))
    assert table.select("frame", "x").rows() == [(frame, x / 100) for frame, x in rows]


@given(
    st.binary(max_size=60) | st.text(',;\t"\n\r 12.ax', max_size=40),
    st.sampled_from(["t.csv", "t.xlsx", "t.gz"]),
)
def test_any_bytes_give_a_table_or_a_refusal(tmp_path_factory, content, name):
    try:
        table = read(tmp_path_factory.getbasetemp(), content, name, headerless=True)
    except InputError as refusal:
        assert refusal.file == name
    else:
        assert table["x"].null_count() == 0


def test_written_text_is_never_a_formula(tmp_path):
    write_table(
        pl.DataFrame({"name": ["=1+1", "@a", "-b", "plain"], "x": [-1, 2, 3, 4]}), tmp_path / "out.csv"
    )
    assert (tmp_path / "out.csv").read_text().split() == ["name,x", "'=1+1,-1", "'@a,2", "'-b,3", "plain,4"]


@pytest.mark.parametrize("line", ["1\t2\tplasma cell", "1, 2, plasma cell", "1;2;plasma cell"])
def test_without_a_header_a_label_keeps_its_spaces(tmp_path, line):
    assert read(tmp_path, line, headerless=True).rows() == [(1, 2, "plasma cell", 1)]


@pytest.mark.parametrize("first", ["NaN\t2\ta", "\t2\ta", "1\ttwo\ta"])
def test_without_a_header_a_bad_first_row_is_not_taken_for_a_title(tmp_path, first):
    with pytest.raises(InputError, match=r"[Ll]ine 1"):
        read(tmp_path, f"{first}\n3\t4\tb", headerless=True)


@given(st.text("−µéÿ€ßΩ日", min_size=1, max_size=3))
def test_a_short_table_in_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, word):
    path = tmp_path_factory.mktemp("short") / "a.csv"
    path.write_text(f"label\n{word}\n", encoding="utf-8")
    assert read_table(InputFile(path, "a.csv"), [TableColumn("label", str)])["label"].to_list() == [word]


@pytest.mark.parametrize(
    ("column", "second"), [("10.000 1.200", 1.2), ("10 1.234", 1.234), ("0.5 1.200", 1.2)]
)
def test_three_decimals_are_decimals(tmp_path, column, second):
    assert read(tmp_path, "frame\tx\n1\t{}\n2\t{}".format(*column.split()))["x"][1] == second


@pytest.mark.parametrize(("rows", "cause"), [("1\t77\n2\t1.200", "thousands"), ("\tµm\n2\t1.5", "'µm'")])
def test_points_between_thousands_and_a_row_of_other_units_are_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, f"frame\tx\n{rows}")
