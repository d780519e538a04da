import openpyxl
import pytest

from trailhound.errors import InputError
from trailhound.spec import Seed
from trailhound.spec.files import load_seeds_file

URL_A, URL_B = "https://a.example/", "https://b.example/x,y"


@pytest.mark.parametrize("cell", ["", "n/a", "N.A.", "-", "Total", "2", '"1.234,50"', "info@a.example"])
@pytest.mark.parametrize("heading", ["Website", "Lien"])
def test_row_without_url_is_reported_and_skipped(tmp_path, heading, cell):
    (path := tmp_path / "seeds.csv").write_text(f"Name,{heading}\nNone,{cell}\nOne,{URL_A}\nTotal,,1\n")
    warnings = []
    assert load_seeds_file(path, warnings.append) == [Seed(url=URL_A)]
    assert [warning.split(": ")[1] for warning in warnings] == [
        f"line {number} has no URL and was skipped" for number in (2, 4)
    ]


def test_mistyped_url_is_not_skipped(tmp_path):
    (path := tmp_path / "seeds.csv").write_text(f"name,url\nOne,{URL_A}\nTwo,htp://b.example\n")
    with pytest.raises(InputError, match=r"line 3: .*htp://b\.example"):
        load_seeds_file(path)


def test_legacy_encoding_is_accepted_outside_the_seed_columns(tmp_path):
    (path := tmp_path / "seeds.csv").write_text(f"Société;Site\nCafé;{URL_A}\n", "cp1252")
    assert load_seeds_file(path) == [Seed(url=URL_A)]


def test_first_sheet_with_urls_is_read(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes", "None"])
    sheet = workbook.create_sheet("Vendors")
    for row in (
        [],
        [None, "Vendor list"],
        [None, "Name", "Website", "Tag", "Priority"],
        [None, 'Two\n"lines"', URL_A, "news", 2],
        [None, "Blank"],
        [None, "Comma", URL_B],
    ):
        sheet.append(row)
    workbook.create_sheet("Old").append(["https://old.example/"])
    workbook.save(path := tmp_path / "seeds.xlsx")
    warnings = []
    assert load_seeds_file(path, warnings.append) == [
        Seed(url=URL_A, tag="news", priority=2),
        Seed(url=URL_B),
    ]
    row_warning, sheet_warning = warnings
    assert "sheet 'Vendors': line 5 has no URL" in row_warning
    assert "sheet 'Old' was skipped" in sheet_warning


def test_damaged_workbook_is_an_input_error(tmp_path):
    (path := tmp_path / "seeds.xlsx").write_bytes(b"PK\x03\x04 damaged")
    with pytest.raises(InputError, match=r"seeds\.xlsx: .*not a readable"):
        load_seeds_file(path)


def test_priority_may_have_an_unambiguous_decimal_comma(tmp_path):
    (path := tmp_path / "seeds.csv").write_text(f"url;priority\n{URL_A};2,5\n")
    assert load_seeds_file(path) == [Seed(url=URL_A, priority=2.5)]
    path.write_text(f"url;priority\n{URL_A};1,000\n")
    with pytest.raises(InputError, match="line 2: priority"):
        load_seeds_file(path)
