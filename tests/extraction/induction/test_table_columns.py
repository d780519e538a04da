import pytest

from tests.extraction.helpers import (
    learn_and_extract,
    make_page,
)
from trailhound.extraction.extractor import SelectorExtractor
from trailhound.extraction.induction.learner import learn_selectors
from trailhound.spec import Objective

HEADER = "<table><tr><th>Part<th>Size<th>Note<th>Price<th>Stock<th>Shelf"
ROWS = "<tr><td>Nut<td>M3<td>zinc<td>$1<td>5<td>A<tr><td>Pin<td>M4<td>oak<td>$2<td>6<td>B"
EXAMPLES = [{"part": "Nut", "price": "$1"}, {"part": "Pin", "price": "$2"}]
EXAMPLE_VALUES = [("Nut", "$1"), ("Pin", "$2")]


@pytest.mark.parametrize(
    ("row", "expected_rows", "expected_refused"),
    [
        ("<td>Bolt<td colspan=2>any<td>$3<td>7<td>C", [("Bolt", "$3")], 0),
        ("<td>Bolt<td colspan=2>any<td>$3<td colspan=2>none", [("Bolt", "$3")], 0),
        ("<td colspan=1>Bolt<td colspan=x>M5<td>tin<td>$3<td>7<td colspan=99>C", [("Bolt", "$3")], 0),
        ("<td>Bolt<td>M5<td colspan=2><td>7<td>C", [("Bolt", None)], 0),
        ("<td>Bolt<td>M5<td colspan=2>Ask us<td>7<td>C", [], 1),
        ("<td>Bolt<td>M5<td>tin<td colspan=3>Sold out", [], 1),
        ("<td colspan=3>Total<td>$3<td>11<td>", [], 1),
        ("<td>Bolt<td colspan=2>any<td>$3<td>7", [], 1),
        ("<td>Bolt<td colspan=2>any<td>tin<td>$3<td>7<td>C", [], 1),
        ("<td>Fixings<td colspan=5>", [], 1),
        ("<td colspan=6>Fixings", [], 0),
    ],
)
@pytest.mark.parametrize("has_price_class", [False, True])
def test_colspan_row_is_read_by_column_or_refused(row, expected_rows, expected_refused, has_price_class):
    table = f"{HEADER}{ROWS}<tr>{row}</table>"
    list_page = make_page(table.replace("<td>$", "<td class=price>$") if has_price_class else table)
    assert learn_and_extract(list_page, EXAMPLES) == (EXAMPLE_VALUES + expected_rows, expected_refused)


def test_colspan_row_gives_link_from_later_column():
    rows = (ROWS + "<tr><td>Bolt<td colspan=2>any<td>$3<td>7<td>C").replace("<td>$", "<td><a href=/buy>$")
    examples = [{"part": part, "link": "/buy", "price": price} for part, price in EXAMPLE_VALUES]
    assert learn_and_extract(make_page(HEADER + rows), examples)[0][2] == (
        "Bolt",
        "http://shop.test/buy",
        "$3",
    )


def test_colspan_examples_match_only_rows_with_same_colspan():
    rows = "".join(
        f"<tr><td>{part}<td colspan=2>any<td>{price}<td>5<td>A" for part, price in [*EXAMPLE_VALUES, "ab"]
    )
    other_row = "<tr><td>Bolt<td>M5<td>tin<td>$3<td colspan=2>none"
    assert learn_and_extract(make_page(HEADER + rows + other_row), EXAMPLES) == (
        [*EXAMPLE_VALUES, ("a", None)],
        1,
    )


def test_colspan_rows_are_counted_if_all_are_refused():
    objective = Objective.model_validate({"goal": "list", "fields": dict.fromkeys(EXAMPLES[0], "a value")})
    extract = SelectorExtractor(objective, learn_selectors(objective, [(make_page(HEADER + ROWS), EXAMPLES)]))
    result = extract(make_page(HEADER + "<tr><td>Bolt<td colspan=5>Sold out" * 2))
    assert (result.records, result.rejected_count) == ([], 2)


def test_colspan_row_is_read_by_column_without_headers():
    rows = [
        "<td>Bolt<td colspan=2>any<td>$3<td>7<td>C",
        "<td>Rod<td colspan=3>Ask us<td>8<td>D",
        "<td>Tack<td>M1<td>tin<td>$4",
    ]
    list_page = make_page("<table>" + "<tr>".join([ROWS, *rows]))
    assert learn_and_extract(list_page, EXAMPLES) == ([*EXAMPLE_VALUES, ("Bolt", "$3"), ("Tack", "$4")], 1)


PARTS_TABLE = """<table><tr><th>Group<th>Part<th>Price<th>Stock
<tr><td>Nuts<td>M3 nut<td>$1<td>5<tr><td>Pins<td>Dowel<td>$2<td>6
<tr><td rowspan=2>Bolts<td>M4 bolt<td>$3<td>7<tr><td>M5 bolt<td>$4<td>8
<tr><td colspan=2>Total<td>$10<td>26</table>"""


def test_learned_table_refuses_rowspan_and_total_rows():
    examples = [{"part": "M3 nut", "price": "$1"}, {"part": "Dowel", "price": "$2"}]
    assert learn_and_extract(make_page(PARTS_TABLE), examples) == (
        [("M3 nut", "$1"), ("Dowel", "$2"), ("M4 bolt", "$3")],
        2,
    )


def test_learned_table_does_not_read_short_row_as_narrower_table():
    narrow_table = "<table><tr><th>Kind<th>Tool<th>Price<tr><td>Hand<td>Saw<td>$9</table>"
    examples = [{"part": "M3 nut", "price": "$1"}, {"part": "Saw", "price": "$9"}]
    records, refused = learn_and_extract(make_page(PARTS_TABLE + narrow_table), examples)
    assert ([part for part, _ in records], refused) == (["M3 nut", "Dowel", "M4 bolt", "Saw"], 2)
