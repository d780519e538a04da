import pytest

from tests.extraction.helpers import apply_selectors, extract_data, learn_extractor, make_page
from tests.support.documents import parse_markup


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<span>$19</span><sup>99</sup>", "$19.99"),
        ("<span>$19</span><span class=cents>99</span>", "$19.99"),
        ("<span>$19</span>\n <span class=price__fraction> 99 </span>", "$19.99"),
        ("<sup>$</sup>1,299<sup><b>00</b></sup> each", "$1,299.00 each"),
        ("1.299<small>50</small> €", "1.299,50 €"),
        ("19<sup>99 zł</sup>", "19.99 zł"),
        ("19<span class=priceCents>99</span>", "19.99"),
        ("<del>$25<sup>00</sup></del> $19<sup>99</sup>", "$25.00 $19.99"),
        ("<b>$19</b><i>99</i>", None),
        ("<b>19</b><i>99</i> EUR", None),
        ("<span class=price><b>19</b><i>99</i></span>", None),
        ("<b>$19</b><i class=recent>12</i>", None),
        ("<b>$19.99</b><small>12</small>", "$19.99^12"),
        ("<b>$19</b><i>5 left</i>", None),
        ("$19 <sup>20% off</sup>", "$19 20% off"),
        ("$19<small>12 left</small>", "$19^12 left"),
        ("$19 <small>12 left</small>", "$19 12 left"),
        ("<b>$19</b><i>.</i><i>99</i>", "$19.99"),
        ("$<b>1</b>,299", "$1,299"),
        ("$15<sup>1</sup>", "$15^1"),
        ("10<sup>12</sup>", "10^12"),
        ("1<sup>st</sup>, 5 m<sup>2</sup>", "1st, 5 m^2"),
        ("<b>19</b><i>99</i>", "19 99"),
        ("<b>La</b>mp <mark>12</mark>34 for $5", "Lamp 1234 for $5"),
    ],
)
def test_split_price_is_repaired_or_null(markup, expected):
    assert (
        extract_data({"fields": {"name": "h1", "it": "p"}}, f"<h1>Lamp</h1><p>{markup}</p>")[0]["it"]
        == expected
    )


def test_split_price_uses_the_decimal_mark_of_the_page_language():
    assert extract_data({"fields": {"it": "p"}}, "<html lang=de><p>19<sup>99</sup> €") == [{"it": "19,99 €"}]


def test_ambiguous_price_does_not_affect_other_fields():
    fields = {"name": {"select": "p", "before": ":"}, "price": {"select": "p", "after": "$"}}
    (record,) = apply_selectors({"each": "p", "fields": fields}, "<p>Lamp: <b>$19</b><i>99</i>").records
    assert (record.data, record.quote) == ({"name": "Lamp", "price": None}, "Lamp: $19 99")


def test_ambiguous_price_in_prose_is_separated_by_a_space():
    prose = "A lamp of brass, made by hand, that suits any desk and costs"
    assert extract_data({"fields": {"it": "p"}}, f"<p>{prose} <b>$19</b><i>99</i>") == [
        {"it": f"{prose} $19 99"}
    ]


def test_ambiguous_required_price_rejects_the_record():
    result = apply_selectors({"fields": {"it": {"select": "p", "required": True}}}, "<p><b>$19</b><i>99</i>")
    assert (result.records, result.rejected_count) == ([], 1)


def test_split_price_is_learned_from_examples():
    rows = [("Lamp", 19, 99), ("Rug", 5, 50), ("Desk", 120, 25)]
    card = "<li><h3>{}</h3><p><span>${}</span><span class=cents>{}</span></p>"
    listing = make_page("".join(card.format(*row) for row in rows))
    extract = learn_extractor(
        [(listing, [{"name": "Lamp", "price": "$19.99"}, {"name": "Rug", "price": "$5.50"}])]
    )
    assert extract(listing)[2] == {"name": "Desk", "price": "$120.25"}


@pytest.mark.parametrize("cents", ["<sup>99</sup>", "<small>99</small>", "<span class=cents>99</span>"])
def test_page_text_separates_cents_with_a_caret(cents):
    assert parse_markup(f"<p>$19{cents}</p>").text == "$19^99"


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Save $10 $40", "$40"), ("RRP: $50 $40", "$40"), ("$50 $40", None), ("$40 - $50", "$40 - $50")],
)
def test_current_price_is_chosen_among_several_amounts(text, expected):
    selectors = {"fields": {"name": "h1", "price": {"select": "p", "price": "current"}}}
    assert extract_data(selectors, f"<h1>Lamp</h1><p>{text}") == [{"name": "Lamp", "price": expected}]
