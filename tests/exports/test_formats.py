import csv
import io
import json
import os
import stat
import sys
import tracemalloc

import msgspec
import openpyxl
import pyarrow.parquet
import pytest
from markdown_it import MarkdownIt

from trailhound.errors import ConfigurationError, InputError, TrailhoundError
from trailhound.exports import check_export_path, export_records, parquet, write_jsonl, xlsx
from trailhound.records.types import Record, SourceQuote

TABLE_EXTENSIONS = [".csv", ".xlsx", ".parquet"]
EXTENSIONS = [".jsonl", ".json", ".md", *TABLE_EXTENSIONS]
URL = "https://example.com/a"
SOURCE_CELLS = ["example.com", URL, "as quoted"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1"]


def make_record(data, objective="plans"):
    return Record(objective, data, URL, "example.com", "as quoted", "2026-01-02T03:04:05Z")


def read_table(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as file:
            return [[cell or None for cell in row] for row in csv.reader(file)]
    if path.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(path).active.values]
    table = pyarrow.parquet.read_table(path)
    return [table.column_names, *(list(row.values()) for row in table.to_pylist())]


@pytest.fixture
def write_export(tmp_path):
    def write_export(extension, records, **fields):
        path = tmp_path / f"out{extension}"
        assert export_records(path, lambda: iter(records), fields) == len(records)
        assert os.listdir(tmp_path) == [path.name]
        return path

    return write_export


@pytest.mark.parametrize("records", [[], [make_record({"a": [1, None]}), make_record("one\u2028line é")]])
def test_json_round_trips_records(write_export, records):
    expected = msgspec.to_builtins(records)
    path = write_export(".json", records)
    assert json.loads(path.read_bytes()) == expected
    path.unlink()
    assert [
        json.loads(line) for line in write_export(".JSONL", records).read_text("utf-8").splitlines()
    ] == expected


def test_write_jsonl_writes_utf8_to_any_stream():
    ascii_stream, text_stream = io.TextIOWrapper(io.BytesIO(), "ascii"), io.StringIO()
    assert (
        write_jsonl(ascii_stream, [make_record("€9")]) == write_jsonl(text_stream, [make_record("€9")]) == 1
    )
    assert ascii_stream.buffer.getvalue().decode() == text_stream.getvalue()
    assert json.loads(text_stream.getvalue())["data"] == "€9"


@pytest.mark.parametrize("extension", TABLE_EXTENSIONS)
class TestTableFormats:
    def test_table_lists_declared_fields_before_undeclared_ones(self, write_export, extension):
        records = [make_record({"b": "x", "a": 'é, "y"\nz'}), make_record({"late": ["p", {"q": 1}]})]
        assert read_table(write_export(extension, records, plans=["a", "b"])) == [
            ["a", "b", "late", "site", "url", "quote"],
            ['é, "y"\nz', "x", None, *SOURCE_CELLS],
            [None, None, '["p",{"q":1}]', *SOURCE_CELLS],
        ]

    def test_table_has_an_objective_column_for_several_objectives(self, write_export, extension):
        records = [make_record({"a": "x"}), make_record("A passage.", "notes")]
        assert read_table(write_export(extension, records, plans=["a"], notes=[])) == [
            ["objective", "a", "text", "site", "url", "quote"],
            ["plans", "x", None, *SOURCE_CELLS],
            ["notes", None, "A passage.", *SOURCE_CELLS],
        ]

    def test_table_prefixes_fields_that_collide_with_source_columns(self, write_export, extension):
        assert read_table(
            write_export(extension, [make_record({"url": "x", "data.url": "y"})], plans=["url"])
        ) == [
            ["data.url", "data.data.url", "site", "url", "quote"],
            ["x", "y", *SOURCE_CELLS],
        ]

    @pytest.mark.parametrize(
        ("fields", "names"),
        [({"a": ["b"]}, ["b"]), ({"a": []}, ["text"]), ({"pages": []}, ["title", "text"])],
    )
    def test_table_without_records_has_a_header(self, write_export, extension, fields, names):
        assert read_table(write_export(extension, [], **fields)) == [[*names, "site", "url", "quote"]]


def test_csv_escapes_formulas_but_not_numbers(write_export):
    values = [*FORMULAS, -5, -0.5, "-1,200.50", True]
    cells = [
        row[0] for row in read_table(write_export(".csv", [make_record({"=h": value}) for value in values]))
    ]
    assert cells == ["'=h", *(f"'{text}" for text in FORMULAS), "-5", "-0.5", "-1,200.50", "true"]


def test_xlsx_keeps_text_as_text_and_numbers_as_numbers(write_export):
    texts = [*FORMULAS, "{=1}", "007", URL, "<r>a & <b></r>"]
    path = write_export(".xlsx", [make_record({"a": value}) for value in [*texts, -5, 0.5, True, 10**17 + 1]])
    cells = [(cell.value, cell.data_type) for cell in openpyxl.load_workbook(path).active["A"][1:]]
    others = [(-5, "n"), (0.5, "n"), (True, "b"), ("100000000000000001", "s")]
    assert cells == [*((text, "s") for text in texts), *others]


@pytest.mark.parametrize("text", ["x" * 70_000, "a" + "😀" * 35_000], ids=["letters", "emoji"])
def test_xlsx_continues_long_text_in_further_columns(write_export, text):
    header, row = read_table(write_export(".xlsx", [make_record(text)]))
    assert header == ["text", "text (2)", "text (3)", "site", "url", "quote"]
    assert ("".join(row[:3]), row[3:]) == (text, SOURCE_CELLS)
    assert max(len(cell.encode("utf-16-le")) for cell in row) <= 2 * 32_767


def test_xlsx_continues_on_further_sheets(write_export, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 3)
    workbook = openpyxl.load_workbook(write_export(".xlsx", [make_record({"n": n}) for n in range(4)]))
    assert [[cell.value for cell in sheet["A"]] for sheet in workbook] == [["n", 0, 1], ["n", 2, 3]]


def test_xlsx_rejects_too_many_columns(write_export):
    with pytest.raises(InputError, match="16,384 columns"):
        write_export(".xlsx", [make_record({f"f{n}": n for n in range(16_384)})])


def test_parquet_types_fit_every_row_group(write_export, monkeypatch):
    monkeypatch.setattr(parquet, "_MAX_ROW_GROUP_BYTES", 1)
    rows = [{"i": 1, "f": 1, "b": None, "mixed": 1}, {"i": 2, "f": 2.5, "b": True, "mixed": "free"}]
    table = pyarrow.parquet.read_table(write_export(".parquet", [make_record(row) for row in rows]))
    assert [str(arrow_type) for arrow_type in table.schema.types[:4]] == ["int64", "double", "bool", "string"]
    assert table["mixed"].to_pylist() == ["1", "free"]


@pytest.mark.parametrize("extension", TABLE_EXTENSIONS)
def test_table_has_optional_columns_only_if_they_have_values(write_export, extension):
    assert read_table(write_export(extension, [make_record({"score": "A"})]))[0] == [
        "score",
        "site",
        "url",
        "quote",
    ]
    filled = msgspec.structs.replace(make_record({"score": "A"}), filled_from=[SourceQuote(URL + "b", "=1")])
    ranked = msgspec.structs.replace(make_record({"score": "B"}), score=71.5)
    header, first, second = read_table(write_export(extension, [filled, ranked]))
    assert header == ["data.score", "site", "url", "quote", "score", "filled_from"]
    assert (first[4], json.loads(first[5])) == (None, [{"url": URL + "b", "quote": "=1"}])
    assert float(second[4]) == 71.5


def test_markdown_cites_the_source_of_a_filled_value(write_export):
    filled = msgspec.structs.replace(
        make_record({"price": 9}), filled_from=[SourceQuote(URL + "b", "*9* a month")]
    )
    assert write_export(".md", [filled]).read_text().endswith(f"> \\*9\\* a month\n\nSource: <{URL}b>\n\n")


def test_markdown_keeps_the_markup_of_page_records(write_export):
    pages = [{"title": "Home | Site", "text": "# Home\n\nSome **bold**."}, {"title": "a*b", "text": "- item"}]
    assert write_export(".md", [make_record(page, "pages") for page in pages]).read_text() == (
        f"# Home\n\nSource: <{URL}>\n\nSome **bold**.\n\n---\n\n# a\\*b\n\nSource: <{URL}>\n\n- item\n\n"
    )


@pytest.mark.parametrize(
    "text", ["<b>x</b> ![a](b) *c* _d_ e_f `g` &amp; \\", "1. one", "- two", "# three", "> four", "#", "5 #"]
)
def test_markdown_escapes_record_values(write_export, text):
    tokens = MarkdownIt().parse(
        write_export(".md", [make_record(text), make_record({"a": text})]).read_text()
    )
    lines = [
        "".join(child.content for child in token.children if child.type == "text")
        for token in tokens
        if token.children
    ]
    source = ["as quoted", f"Source: {URL}"]
    assert lines == ["plans", text, *source, f"a: {text}", *source]


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize(
    ("failure", "expected_error"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space"), TrailhoundError)],
)
def test_export_keeps_the_old_file_when_interrupted(
    write_export, tmp_path, extension, failure, expected_error
):
    def iter_failing_records():
        yield make_record("new")
        raise failure

    path = write_export(extension, [make_record("old")])
    before = path.read_bytes()
    with pytest.raises(expected_error):
        export_records(path, iter_failing_records, {})
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, [path.name])


def test_export_preserves_the_file_mode_and_symlinks(tmp_path):
    (tmp_path / "real.jsonl").touch(mode=0o600)
    (tmp_path / "link.jsonl").symlink_to("real.jsonl")
    export_records(tmp_path / "link.jsonl", lambda: [make_record("new")], {})
    assert "new" in (tmp_path / "real.jsonl").read_text()
    assert stat.S_IMODE((tmp_path / "real.jsonl").stat().st_mode) == 0o600


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_export_uses_bounded_memory(write_export, monkeypatch, extension):
    monkeypatch.setattr(parquet, "_MAX_ROW_GROUP_BYTES", 100_000)
    path = write_export(extension, [make_record("warms up the imports")])
    tracemalloc.start()
    try:
        export_records(path, lambda: (make_record(f"{n:010}" * 1000) for n in range(1000)), {})
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.txt", r"\.jsonl, \.json"), ("missing/out.csv", "does not exist"), ("directory.csv", "not a file")],
)
def test_check_export_path_rejects_an_invalid_path(tmp_path, name, message):
    (tmp_path / "directory.csv").mkdir()
    with pytest.raises(InputError, match=message):
        check_export_path(tmp_path / name)


def test_check_export_path_names_the_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ConfigurationError, match=r"trailhound\[parquet\]"):
        check_export_path(tmp_path / "out.parquet")
