import pytest

from tests.support.documents import parse_markup
from trailhound.web.html.types import Block


def get_block_texts(markup):
    return [block.text for block in parse_markup(markup).blocks]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><th>Plan<th>Price<tr><td>Basic<td>$9", ["Plan: Basic; Price: $9"]),
        ("<tr><td><b>Plan</b><td><b>Price</b><tr><td>Basic<td>$9", ["Plan: Basic; Price: $9"]),
        ("<tr><td><th>A<th>B<tr><th>Disk<td><td>5 GB", ["Disk; B: 5 GB"]),
        ("<tr><td><th>A<th>B<tr><th>Help<td colspan=2>Yes", ["Help; A: Yes; B: Yes"]),
        ("<tr><th>Plan<th>API<tr><td>Pro<td><img alt=Yes>", ["Plan: Pro; API: Yes"]),
        ("<tr><th>Weight<td>2 kg<tr><th>Colour<td>Red", ["Weight: 2 kg", "Colour: Red"]),
        ("<tr><td>a<td>b<tr><td>c<td>d", ["a | b", "c | d"]),
        ("<tr><th>A<th hidden>B<th>C<tr><td>1<td hidden>2<td>3", ["A: 1; C: 3"]),
        (
            "<tr><th rowspan=2>Zone<th colspan=2>Price<tr><th>Month<th>Year"
            "<tr><th rowspan=0>EU<td>1<td rowspan=2>2<tr><td>3",
            ["Zone: EU; Price Month: 1; Price Year: 2", "Zone: EU; Price Month: 3; Price Year: 2"],
        ),
        (
            "<thead><tr><th>Name<th>Price</thead><tr><th colspan=2>Pens<tr><td>Blue<td>$2",
            ["Pens", "Pens; Name: Blue; Price: $2"],
        ),
        ("<tr><th>A<th>B<tr><th>1<th>2<tr><th>3<th>4</tr>", ["A: 1; B: 2", "A: 3; B: 4"]),
    ],
)
def test_table_values_keep_row_and_column_headers(rows, expected):
    assert parse_markup(f"<table>{rows}</table>").blocks == [Block("row", text) for text in expected]


def test_table_for_layout_is_parsed_as_flow_content():
    markup = (
        "<table><tr><td>Side<td><h2>Plans</h2><table><tr><th>A<th>B<tr><td>1<td>2</table><tr><td>End</table>"
    )
    assert get_block_texts(markup) == ["Side", "Plans", "A: 1; B: 2", "End"]


def test_table_with_huge_spans_does_not_multiply_text():
    markup = "<table>" + "<tr><td colspan=1000 rowspan=0>a<td>b" * 500 + "</table>"
    assert get_block_texts(markup) == ["a | b"] * 500


def test_table_cells_outside_rows_are_kept():
    assert get_block_texts("<table><tr><th>A<th>B</tr><td>1<td>2</table>") == ["A: B", "1", "2"]
