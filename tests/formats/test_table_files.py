import csv
import datetime
import io
import random
from unittest import mock

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loglinear.formats.rows.table_files import read_table_file, table_batches


def cells(rows):
    return [list(row) for row in zip(*(column.to_pylist() for column in rows.table.columns), strict=True)]


def small_blocks(size):
    """Make a file arrive a few bytes at a time, as a pipe's may."""
    return mock.patch("loglinear.formats.sources._BLOCK_BYTES", size)


@pytest.fixture(autouse=True)
def a_batch_for_each_block():
    with mock.patch("loglinear.formats.rows.delimited._BLOCKS_IN_BATCH", 1):
        yield


@pytest.mark.parametrize(
    "rows",
    [
        [['"Great" soup', "pos"], ["cold chips", "neg"]],
        [['"Great soup', "pos"], ["cold chips", "neg"]],
        [['"Great soup', "pos"], ["fine", "pos"], ['cold chips"', "neg"]],
        [["pos", '"Great soup'], ["neg", 'cold chips"']],
        [['"', "O"], ["Hi", "O"], ['"', "O"]],
        [['"', '"', "O"], ["Hi", "UH", "O"], ['"', '"', "O"]],
    ],
)
@pytest.mark.parametrize("name", ["a.tsv", "a.csv"])
@pytest.mark.parametrize("block", [3, 1000])
def test_a_stray_quote_between_tabs_swallows_nothing(saved, rows, name, block):
    content = "".join("\t".join(row) + "\n" for row in ["abc"[: len(rows[0])], *rows])
    with small_blocks(block):
        assert cells(read_table_file(saved(content, name))) == rows


@pytest.mark.parametrize("delimiter", ",;\t")
def test_whatever_the_csv_module_writes_is_read_with_its_lines(saved, delimiter):
    draw = random.Random(0)
    for _ in range(80):
        width, stream, expected, lines = draw.randint(2, 4), io.StringIO(), [], []
        quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(stream, delimiter=delimiter, quoting=quoting, lineterminator=draw.choice(["\n", "\r\n"]))
        writer.writerow("wxyz"[:width])
        for _ in range(draw.randint(0, 6)):
            # Where a row's cells hold both line breaks and TABs, its lines may look like rows with stray quotes.
            pieces = ["a", "é", " ", '"', '""', ",", ";", "\xa0", draw.choice(["\nb\n", "\t"])]
            row = ["".join(draw.choices(pieces, k=draw.randint(0, 4))) for _ in range(width)]
            if any(trimmed := [cell.strip() for cell in row]):
                expected.append(trimmed)
                lines.append(stream.getvalue().count("\n") + 1)
            writer.writerow(row)
            stream.write(draw.choice(["", "", "\n", " \n"]))
        with small_blocks(draw.choice([1, 7, 1000])):
            rows = read_table_file(saved(stream.getvalue(), "a.csv"), known_names=lambda row: row.count("x"))
        assert (cells(rows), rows.numbers.tolist()) == (expected, lines), stream.getvalue()


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_any_text_is_read_or_refused_alike_in_blocks_of_any_size(saved, name):
    draw, outcomes = random.Random(1), set()
    for _ in range(200):
        text = "x,y\n" + "".join(
            draw.choices(["a", "a", ",", ",", '"', '"', "\n", " ", "a,a\n"], k=draw.randint(0, 12))
        )
        path, results = saved(text.replace(",", "\t") if name == "a.tsv" else text, name), []
        for block in (1, 1000):
            try:
                with small_blocks(block):
                    rows = read_table_file(path)
                results.append((cells(rows), rows.numbers.tolist()))
            except ValueError as error:
                assert f"{name}, line " in str(error)
                results.append(None)
        assert results[0] == results[1], text
        outcomes.add(results[0] is None)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("content", "header", "line"),
    [
        ("Sales\na,b\n1,2\n", ["a", "b"], 3),
        ("\n,\nSales in May,\nBy region\n\na,b\n1,2\n", ["a", "b"], 7),
        ("a,b,,\n1,2\n", ["a", "b", "", ""], 2),
        ("a,b\n1,2,\n", ["a", "b", ""], 2),
        (",b\n1,2\n", ["", "b"], 2),
        ('a, "b, c"\n1, "2"\n', ["a", "b, c"], 2),
    ],
)
def test_the_header_is_found(saved, content, header, line):
    rows = read_table_file(saved(content, "a.csv"))
    assert (rows.header, cells(rows)[0][:2], rows.place(0)) == (header, ["1", "2"], line)


def test_parquet_keeps_its_types_and_metadata(tmp_path):
    table = pa.table({"tokens": [["a"], ["b", "c"]], "n": [1, None]}, metadata={"names": "O B"})
    for written in (table.slice(0, 0), table):
        pq.write_table(written, tmp_path / "a.parquet")
        rows = read_table_file(tmp_path / "a.parquet")
        assert rows.table.to_pydict() == written.to_pydict() and rows.metadata[b"names"] == b"O B"
    assert rows.place(1) == "row 2"


def test_a_sheet_is_read_as_its_csv_would_be(tmp_path):
    book = openpyxl.Workbook()
    day = datetime.date(2020, 1, 2)
    for row in ([], [None, "Sales"], [], [None, "code", "n", "x", "ok", "day"], [None, "007", 3, 1.5, True, day]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    (rows,) = table_batches(tmp_path / "a.xlsx")
    assert rows.table.to_pylist() == [{"code": "007", "n": "3", "x": "1.5", "ok": "True", "day": "2020-01-02"}]
    assert rows.place(0) == "row 5"


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
@pytest.mark.parametrize("content", ["", "a,b\n1,2\n", "PK\3\4", "PAR1 and no more PAR1"])
def test_a_damaged_file_is_named(saved, name, content):
    with pytest.raises(ValueError, match=f"{name} cannot be read as"):
        read_table_file(saved(content, name))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('x\ty\n"a\nb"\t"c\nd"\n"a\nb"\t"c\nd"\n', [["x", "y"], ["a\nb", "c\nd"], ["a\nb", "c\nd"]]),
        ('"a\tb"\tx\nc\ty\n', [["a\tb", "x"], ["c", "y"]]),
        ('x\t"a\tb"\ny\t"c\td"\n', [["x", "a\tb"], ["y", "c\td"]]),
        ('1\t"a\nb"\tc\n', [["1", "a\nb", "c"]]),
        ('"a\tb","c\nd"\n', [["a\tb", "c\nd"]]),
        ('\ty\n\t"c\nd"\n', [["", "y"], ["", "c\nd"]]),
        ('x\ty\tz\n"a\tb"\t"c\nd"\te\n', [["x", "y", "z"], ["a\tb", "c\nd", "e"]]),
    ],
)
def test_cells_that_are_quoted_between_tabs_stay_whole(saved, content, expected):
    assert cells(read_table_file(saved(content, "a.csv"), header=False)) == expected


def test_a_first_row_of_stray_quotes_is_as_wide_as_the_others(saved):
    rows = [['"', '"', "O"], ["Hi", "UH", "O"], ['"', '"', "O"]]
    assert cells(read_table_file(saved("".join("\t".join(row) + "\n" for row in rows), "a.tsv"), header=False)) == rows


def test_tabs_in_quoted_cells_need_no_header(saved):
    draw = random.Random(0)
    for _ in range(60):
        width, stream = draw.randint(2, 4), io.StringIO()
        rows = [[draw.choice(["a", "b\tc", 'd"\t\te']) for _ in range(width)] for _ in range(draw.randint(1, 4))]
        csv.writer(stream, delimiter="\t").writerows(rows)
        assert cells(read_table_file(saved(stream.getvalue(), "a.tsv"), header=False)) == rows
