"""However a table is saved, it reads as the same values, or the error names the cause."""

import csv
import gzip
import io
import os
import threading
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.datasets import SHARED
from optrank import DataError, OptionError, read_table
from optrank.tables import delimited
from optrank.tables.files import open_sheet

HEADER = ["lead_id", "city", "first contact", "visits", "revenue", "code", "bought"]
ROWS = [
    ["L1", "Zürich", "2024-01-15", "3", "1234.5", "007", "yes"],
    ["L2", "Paris, TX", "2024-02-03", "1", "-250.75", "7", "no"],
    ["L3", "NA", "2024-03-20", "4", "12000", "007", "yes"],
    ["L4", "Zürich", "2024-04-05", "0", "", "12", "no"],
    ["L5", "NA", "2024-04-05", "1", "1.125", "7", "no"],
]
EXPECTED = pd.DataFrame(
    {
        "city": pd.Categorical(["Zürich", "Paris, TX", "NA", "Zürich", "NA"]),
        "visits": [3.0, 1, 4, 0, 1],
        "revenue": [1234.5, -250.75, 12000, np.nan, 1.125],
        "code": pd.Categorical(["007", "7", "007", "12", "7"]),
    }
)


def text(rows=ROWS, header=HEADER, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return out.getvalue()


def column(name, values):
    j = HEADER.index(name)
    return [[*row[:j], value, *row[j + 1 :]] for row, value in zip(ROWS, values, strict=True)]


def check(table):
    pd.testing.assert_frame_equal(table.X, EXPECTED)
    assert table.y.tolist() == [1, 0, 1, 0, 0]
    assert len(table.left_out) == 2


WAYS = {
    "clean": text(),
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "pipes": text(delimiter="|"),
    "spaces": text(delimiter=" ", quoting=csv.QUOTE_ALL),
    "quoted": text(quoting=csv.QUOTE_ALL),
    "windows lines": text(lineterminator="\r\n"),
    "mac lines": text(lineterminator="\r"),
    "no last newline": text().rstrip(),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(delimiter="\t").encode("utf-16"),
    "cp1252": text().encode("cp1252"),
    "split accents": unicodedata.normalize("NFD", text()),
    "gzip": gzip.compress(text().encode()),
    "title": "Leads, spring 2024\n\n" + text(),
    "title with the target": "Target;bought\n;;;;;;\n" + text(delimiter=";"),
    "groups above the names": "Who,,,Values,,,\n" + text(),
    "sep line": "sep=;\n" + text(delimiter=";"),
    "empty rows": text([ROWS[0], [], *ROWS[1:], [""] * 7, ["  "]]),
    "totals": text([*ROWS, ["Total", "", "", "9", "", "", ""]]),
    "footer": text([*ROWS, ["Exported on Monday"]]),
    "last separator": text().replace("\n", ",\n"),
    "last separator in rows only": text([[*row, ""] for row in ROWS]),
    "stray spaces": text([[f" {cell}\u00a0" for cell in row] for row in ROWS], [f"{name} " for name in HEADER]),
    "space after separator": text(delimiter="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "target in capitals": text(header=[*HEADER[:-1], "BOUGHT"]),
    "decimal comma": text(column("revenue", ["1234,5", "-250,75", "12000", "", "1,125"]), delimiter=";"),
    "quoted decimal comma": text(column("revenue", ["1234,5", "-250,75", "12000", "", "1,125"])),
    "thousands commas": text(column("revenue", ["1,234.5", "-250.75", "12,000", "", "1.125"])),
    "thousands points": text(column("revenue", ["1.234,5", "-250,75", "12.000", "", "1,125"]), delimiter=";"),
    "thousands spaces": text(column("revenue", ["1\u202f234,5", "−250,75", "12 000", "n/a", "1,125"]), delimiter=";"),
    "currency": text(column("revenue", ["$1,234.50", "-$250.75", "$12,000", "", "$1.125"])),
    "exponents": text(column("revenue", ["1.2345E+03", "-2.5075e2", "1.2e4", "NaN", "1.125"])),
    "other dates": text(
        column("first contact", ["15/01/2024", "3.2.24", "20 Mar 2024", "Apr 5, 2024", "2024/4/5 9:30"])
    ),
    "serial dates": text(column("first contact", ["45306", "45325", "45371", "45387", "45387"])),
    "letter case": text(column("city", ["Zürich", "Paris, TX", "NA", "ZÜRICH", "NA"])),
    "true and false": text(column("bought", ["TRUE", "FALSE", "true", "False", "FALSE"])),
    "plus and minus": text(column("bought", ["+1", "-1", "1.0", "-1", "-1.0"])),
    "mixed labels": text(column("bought", ["Y", "no", "yes ", "N", "0"])),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", WAYS)
def test_ways_of_saving(file, way):
    check(read_table(file(WAYS[way]), "bought"))


def typed_frame():
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(visits=EXPECTED.visits.astype(int), revenue=EXPECTED.revenue)
    return frame.assign(**{"first contact": pd.to_datetime(frame["first contact"]), "bought": frame.bought == "yes"})


@pytest.mark.parametrize("decimal", [None, ","])
def test_parquet(tmp_path, decimal):
    typed_frame().to_parquet(tmp_path / "t.parquet")
    check(read_table(tmp_path / "t.parquet", "bought", decimal=decimal))


@pytest.mark.parametrize("decimal", [None, ","])
def test_workbook_with_notes_and_an_offset(tmp_path, decimal):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Spring leads"]}).to_excel(book, sheet_name="Notes", index=False)
        typed_frame().to_excel(book, sheet_name="Leads", index=False, startrow=2, startcol=1)
    check(read_table(tmp_path / "t.xlsx", "bought", decimal=decimal))


def test_two_sheets_need_a_choice(tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, ROWS[:3]), (book.create_sheet("All"), ROWS)):
        for row in [HEADER, *rows]:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(DataError, match=r"'Sheet', 'All'.*--sheet"):
        read_table(tmp_path / "t.xlsx", "bought")
    check(read_table(tmp_path / "t.xlsx", "bought", sheet="All"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[text().encode()], daemon=True).start()
    check(read_table(tmp_path / "pipe", "bought"))


def test_another_code_page_is_an_option(file):
    path = file("city,y\nМосква,1\nКазань,0\nМосква,0\n".encode("cp1251"))
    assert "--encoding" in read_table(path, "y").notes[0]
    assert read_table(path, "y", encoding="cp1251").X.city.tolist() == ["Москва", "Казань", "Москва"]


def test_an_accent_far_down_the_file(file):
    path = file(("city,y\n" + "Lyon,0\nLeeds,1\n" * 20_000 + "Málaga,1\n").encode("cp1252"))
    assert read_table(path, "y").X.city.iloc[-1] == "Málaga"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("1,0\n2,1\n", "no line of column names"),
        ("x,why\n1,0\n2,1\n", "Unknown column 'y'"),
        ("x,x,y\n1,2,0\n3,1,1\n", "Columns 1, 2 are all named 'x'"),
        ("x,y\n1,0\n2,5,1\n", "Line 3 has 3 cells"),
        ("x,z,y\n1,2,0\n\n2,1\n", "Line 4 has 2 cells"),
        ('y,x\n0,a\n1,"b\n0,c\n1,d\n', "Line 3 has a quote"),
        ('y,x\n0,a\n1,"b\n0,"c"\n1,d\n', "Line 3 has a quote"),
        ("x;y\n1.234;0\n950;1\n", r"'1.234' in column 'x', line 2, can mean 1.234 or 1234. Give --decimal"),
        ('x,y\n950,1\n"1,234",0\n', "line 3, can mean 1234 or 1.234"),
        ("x;y\n1,5;0\n2.5;1\n1,234;1\n", "line 4, can mean"),
        (gzip.compress(b"x,y\n1,0\n" * 99)[:-9], "damaged"),
        (b"PK\x03\x04 not a workbook", "damaged"),
        (b"PAR1\x15 not Parquet", "damaged"),
        (bytes(range(256)) * 4, "no table"),
        ("x" * delimited.MAX_LINE, "longer than the limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refusals_name_the_file_and_the_cause(file, content, cause):
    with pytest.raises(DataError, match=rf"table\.csv: .*{cause}"):
        read_table(file(content), "y")


@pytest.mark.parametrize(("decimal", "value"), [(".", 1.234), (",", 1234)])
def test_decimal_settles_it(file, decimal, value):
    assert read_table(file("x;y\n1.234;0\n950;1\n"), "y", decimal=decimal).X.x.tolist() == [value, 950]


def test_another_column_settles_it(file):
    assert read_table(file("x;z;y\n1.234;0,5;0\n950;1;1\n"), "y").X.x.tolist() == [1234, 950]


@pytest.mark.parametrize("option", [{"separator": "ab"}, {"encoding": "nope"}, {"decimal": ";"}])
def test_wrong_options(file, option):
    with pytest.raises(OptionError, match=next(iter(option))):
        read_table(file(text()), "bought", **option)


cells = st.text('ab ,;"\né', max_size=5).map(lambda cell: f"x{cell}")


@given(st.lists(st.lists(cells, min_size=3, max_size=3), min_size=1, max_size=30), st.sampled_from(",;\t"))
def test_cells_survive_any_block_boundary(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_bytes(text(rows, ["a", "b", "c"], delimiter=separator).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", 16)
        patch.setattr(delimited, "HEAD", 2)
        with open_sheet(path, ["a", "b"]) as sheet:
            blocks = list(sheet.blocks())
    assert [list(row) for b in blocks for row in zip(*(c.to_pylist() for c in b.columns), strict=True)] == rows
    heights = [1 + "".join(row).count("\n") for row in rows]
    assert [line for block in blocks for line in block.lines] == np.cumsum([2, *heights[:-1]]).tolist()


@pytest.mark.parametrize("name", ["ranking/heart.csv", "categorical/german.csv"])
def test_real_sets_as_a_german_spreadsheet_saves_them(instances, file, name):
    frame = pd.read_csv(SHARED / "data" / name)
    saved = frame.assign(target=frame.target.map({0: "FALSCH", 1: "WAHR"})).to_csv(sep=";", decimal=",", index=False)
    table = read_table(file(f"Übersicht\n\n{saved}".encode("cp1252")), "target")
    assert table.y.tolist() == frame.pop("target").tolist()
    assert table.X.to_numpy().tolist() == frame.to_numpy().tolist()
