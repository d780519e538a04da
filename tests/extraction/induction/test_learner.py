import random

import pytest

from tests.extraction.helpers import learn_extractor, make_page
from tests.extraction.shops import DETAIL_LAYOUTS, LIST_LAYOUTS, generate_shop
from trailhound.errors import InputError


def make_samples(layout, seed=0):
    return [
        (make_page(html, f"{layout}/{index}"), records)
        for index, (html, records) in enumerate(generate_shop(layout, seed))
    ]


@pytest.mark.parametrize("layout", [*LIST_LAYOUTS, *DETAIL_LAYOUTS])
@pytest.mark.parametrize("seed", range(3))
def test_learn_selectors_generalizes_from_two_examples(layout, seed):
    pages = make_samples(layout, seed)
    complete_samples = [
        (page, [record]) for page, records in pages for record in records if all(record.values())
    ]
    extract = learn_extractor(random.Random(seed).sample(complete_samples, 2))
    assert [extract(page) for page, _ in pages] == [records for _, records in pages]


@pytest.mark.parametrize("layout", LIST_LAYOUTS)
def test_learn_selectors_finds_list_from_first_record_of_each_page(layout):
    pages = make_samples(layout, seed=3)
    extract = learn_extractor([(page, records[:1]) for page, records in pages[:2]])
    assert extract(pages[2][0]) == pages[2][1]


@pytest.mark.parametrize("layout", [*LIST_LAYOUTS, *DETAIL_LAYOUTS])
def test_learn_selectors_reproduces_exhaustive_samples(layout):
    pages = make_samples(layout)
    extract = learn_extractor([*pages[:2], pages[-1]], is_exhaustive=True)
    assert [extract(page) for page, _ in pages] == [records for _, records in pages]


@pytest.mark.parametrize("layout", LIST_LAYOUTS)
@pytest.mark.parametrize("kept_rows", [slice(1), slice(2, 3), slice(0, 6), slice(0, None, 2)])
def test_learn_selectors_rejects_exhaustive_sample_with_omitted_rows(layout, kept_rows):
    list_page, records = make_samples(layout)[0]
    with pytest.raises(InputError):
        learn_extractor([(list_page, records[kept_rows])], is_exhaustive=True)


def test_learn_selectors_rejects_exhaustive_sample_with_omitted_page():
    first, second, third, *_ = make_samples("label table")
    with pytest.raises(InputError, match="would also take"):
        learn_extractor([first, second, (third[0], [])], is_exhaustive=True)


def test_learn_selectors_supports_two_templates():
    def select_fields(records):
        return [{"name": record["name"], "price": record["price"]} for record in records]

    list_samples = [(page, select_fields(records)) for page, records in make_samples("cards")]
    detail_samples = [(page, select_fields(records)) for page, records in make_samples("label table")]
    list_page, list_records = list_samples[0]
    extract = learn_extractor([(list_page, list_records[:2]), *detail_samples[:2]])
    samples = list_samples + detail_samples
    assert [extract(page) for page, _ in samples] == [records for _, records in samples]


def test_learn_selectors_keeps_decimal_mark_of_examples():
    rows = [("Lampe", "1.299,50 €"), ("Tisch", "ab 80,00 €"), ("Regal", "2.000 €")]
    list_page = make_page(
        "".join(f"<div class=ware><h3>{name}</h3><p>{price}</p></div>" for name, price in rows)
    )
    examples = [(list_page, [{"name": "Lampe", "price": 1299.5}, {"name": "Tisch", "price": 80}])]
    schema = {"properties": {"name": {"type": "string"}, "price": {"type": "number"}}}
    for extract in learn_extractor(examples), learn_extractor(examples, schema=schema):
        assert extract(list_page)[2] == {"name": "Regal", "price": 2000}


def test_learn_selectors_reads_attributes_and_relative_links():
    item_markup = (
        '<li><a href="/i/{0}">{0}</a><p class="stars {1}"></p><time datetime="2024-0{2}-01">then</time></li>'
    )
    list_page = make_page(
        "".join(
            item_markup.format(*row) for row in [("lamp", "Two", 1), ("rug", "Five", 2), ("desk", "One", 3)]
        )
    )
    examples = [
        {"link": "/i/lamp", "stars": "Two", "day": "2024-01-01"},
        {"link": "i/rug", "stars": "Five", "day": "2024-02-01"},
    ]
    assert learn_extractor([(list_page, examples)])(list_page)[2] == {
        "link": "http://shop.test/i/desk",
        "stars": "One",
        "day": "2024-03-01",
    }


def test_learn_selectors_ignores_case_and_quotation_mark_style():
    list_page = make_page("<ul><li>Baker’s  Rack<li>Oak Desk<li>Rug</ul>")
    extract = learn_extractor([(list_page, [{"name": "baker's rack"}, {"name": "Oak Desk"}])])
    assert [record["name"] for record in extract(list_page)] == ["Baker’s Rack", "Oak Desk", "Rug"]


def test_learn_selectors_escapes_quotation_marks_in_labels():
    markup = (
        """<h1>{0}</h1><table><tr><th>Size</th><td>1</td><tr><th>It's "x"]:</th><td>{0}-{1}</td></table>"""
    )
    pages = [
        make_page(markup.format(name, index), name) for index, name in enumerate(["lamp", "rug", "desk"])
    ]
    extract = learn_extractor(
        [(pages[0], [{"a": "lamp", "b": "lamp-0"}]), (pages[1], [{"a": "rug", "b": "rug-1"}])]
    )
    assert extract(pages[2]) == [{"a": "desk", "b": "desk-2"}]


def test_learn_selectors_reports_value_missing_from_page():
    with pytest.raises(InputError, match=r"'price', '\$15', is not on http://shop.test/p"):
        learn_extractor([(make_page("<h1>Lamp</h1><p>$15.50</p>"), [{"name": "Lamp", "price": "$15"}])])


def test_learn_selectors_reports_field_without_rule():
    list_page = make_page(
        "<ul><li><b>Lamp</b> <i>red</i> <u>big</u><li><b>Rug</b> <i>blue</i> <u>small</u></ul>"
    )
    with pytest.raises(InputError, match=r"'look'.* from http://shop.test/p"):
        learn_extractor([(list_page, [{"name": "Lamp", "look": "red"}, {"name": "Rug", "look": "small"}])])


def test_learn_selectors_reports_field_without_example_value():
    with pytest.raises(InputError, match="no example gives a value for 'colour'"):
        learn_extractor([(make_page("<h1>Lamp</h1>"), [{"name": "Lamp", "colour": None}])])


@pytest.mark.parametrize("price_markup", ["{}", "<bdi>{}</bdi>"])
def test_learned_price_skips_struck_text(price_markup):
    lamp, rug, old, new = (price_markup.format(f"${amount}") for amount in (1, 2, 9, 3))
    prices = {"Lamp": lamp, "Rug": rug, "Desk": f"<del>{old}</del> <ins>{new}</ins>"}
    list_page = make_page(
        "".join(f"<li><h2>{name}</h2><span class=price>{price}</span>" for name, price in prices.items())
    )
    extract = learn_extractor(
        [(list_page, [{"name": "Lamp", "price": "$1"}, {"name": "Rug", "price": "$2"}])]
    )
    assert extract(list_page)[2] == {"name": "Desk", "price": "$3"}


def test_learned_list_skips_header_row_of_td_cells():
    list_page = make_page(
        "<table><tr><td>Name<td>Price<tr><td>Lamp<td>$1<tr><td>Rug<td>$2<tr><td>Desk<td>$3</table>"
    )
    extract = learn_extractor(
        [(list_page, [{"name": "Lamp", "price": "$1"}, {"name": "Rug", "price": "$2"}])]
    )
    assert [record["name"] for record in extract(list_page)] == ["Lamp", "Rug", "Desk"]


def test_learned_list_shares_value_from_page_heading():
    def make_reviews(item):
        return [
            {"item": item, "day": f"{len(item)} {month}", "text": f"Fine in {month}"}
            for month in ("May", "June")
        ]

    def make_reviews_page(item):
        rows = (
            f"<div class=review><b>{review['day']}</b><p>{review['text']}</p></div>"
            for review in make_reviews(item)
        )
        return make_page(f"<h1>{item}</h1>{''.join(rows)}", item)

    extract = learn_extractor([(make_reviews_page(item), make_reviews(item)[:1]) for item in ("Lamp", "Rug")])
    assert extract(make_reviews_page("Shelf")) == make_reviews("Shelf")


def test_learn_selectors_supports_booleans_and_custom_tags():
    rows = [("Lamp", "yes"), ("Rug", "no"), ("Desk", "Yes")]
    list_page = make_page(
        "".join(f"<div><o:p>{name}</o:p><in-stock>{stock}</in-stock></div>" for name, stock in rows)
    )
    extract = learn_extractor(
        [(list_page, [{"name": "Lamp", "stock": True}, {"name": "Rug", "stock": False}])]
    )
    assert extract(list_page)[2] == {"name": "Desk", "stock": True}


def make_product_page(markup, name="Bed"):
    return make_page(f"<main><div class=product><h1>{name}</h1>{markup}</div></main>", name)


def learn_price_extractor():
    prices = {"Lamp": "$10.00", "Desk": "$20.00"}
    return learn_extractor(
        [
            (make_product_page(f"<p class=price>{price}</p>", name), [{"name": name, "price": price}])
            for name, price in prices.items()
        ]
    )


@pytest.mark.parametrize(
    "markup",
    [
        '<p class="price price--old">$50.00</p><p class="price price--sale">$40.00</p>',
        '<p class="price was">$50.00</p><p class=price>$40.00</p>',
        "<p class=price><span class=oldPrice>$50.00</span> $40.00</p>",
        '<p class=price><span style="color:red; text-decoration:line-through">$50.00</span> $40.00</p>',
        '<p class=price><span class="line-through">$50.00</span> $40.00</p>',
        '<p class="price gold-price price--bold has-old-price">$40.00</p>',
        '<p class="price price--compare"><s>$50.00</s> $40.00</p>',
    ],
)
def test_learned_price_skips_price_marked_as_old(markup):
    assert learn_price_extractor()(make_product_page(markup)) == [{"name": "Bed", "price": "$40.00"}]


def test_learned_price_is_null_if_matches_differ():
    extract = learn_price_extractor()
    assert extract(make_product_page("<p class=price>$50.00</p><p class=price>$40.00</p>")) == [
        {"name": "Bed", "price": None}
    ]
    assert extract(make_product_page("<p class=price>$40.00</p>" * 2)) == [{"name": "Bed", "price": "$40.00"}]
