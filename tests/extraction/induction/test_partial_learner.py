"""Learning from a user's examples: one record or a list, lines, columns, accidents, old prices and sites."""

import pytest

from trailhound.errors import InputError
from trailhound.extraction.extractor import SelectorExtractor
from trailhound.extraction.induction.partial_learner import learn_available_selectors
from trailhound.spec import Objective, Selectors
from trailhound.urls import get_site
from trailhound.web.html.page import parse_page


def parse_html(html, url="http://shop.test/new"):
    return parse_page(url, html.encode(), "text/html; charset=utf-8")


def learn(examples, skips_failed_sites=False, **options):
    """Learn from `(html, data)` or `(html, data, host)`. Return an extraction function and the warnings."""
    samples_by_site, pages = {}, {}
    for html, data, *host in examples:
        page = pages.setdefault(html, parse_html(html, f"http://{(host or ['shop.test'])[0]}/{len(pages)}"))
        samples_by_site.setdefault(get_site(page.url), []).append((page, [data]))
    fields = dict.fromkeys(examples[0][1], "a value")
    objective = Objective.model_validate({"goal": "list", "fields": fields, **options})
    selectors, warnings = learn_available_selectors(
        objective, samples_by_site, skips_failed_sites=skips_failed_sites
    )
    extractor = SelectorExtractor(objective, Selectors.model_validate_json(selectors.model_dump_json()))

    def extract_rows(html, host="shop.test"):
        return [
            tuple(record.data.values())
            for record in extractor(parse_html(html, f"http://{host}/new")).records
        ]

    return extract_rows, warnings


def learn_pages(markup, rows, field_names):
    return learn([(markup.format(*row), dict(zip(field_names, row, strict=False))) for row in rows])[0]


@pytest.mark.parametrize("example_count", [1, 2])
@pytest.mark.parametrize("second_category", ["Desk", "Floor"])
def test_breadcrumb_and_related_products_are_not_records(example_count, second_category):
    markup = """<ul class="breadcrumb"><li><a href="a">Home</a>
    <li><a href="a">{2}</a><li class="active">{0}</ul>
    <article><div class="product_main"><h1>{0}</h1><p class="price">{1}</p></div>
    <h2>Recently viewed</h2><ul><li><h3><a href="b">Beta Lamp</a></h3><p class="price">$2.00</p>
    <li><h3><a href="c">Gamma Lamp</a></h3><p class="price">$30.00</p></ul></article>"""
    rows = [("Alpha Lamp", "$10.00", "Desk"), ("Delta Lamp", "$40.00", second_category)]
    extract = learn_pages(markup, rows[:example_count], ("title", "price", "category"))
    assert extract(markup.format("Zeta Lamp", "$60.00", "Wall")) == [("Zeta Lamp", "$60.00", "Wall")]


def test_lines_of_a_br_block_are_learned():
    markup = "<h1>{0}</h1><p>{1}<br>{3}{2}<br>Open daily</p>"
    rows = [("Ada", "1 Elm St", "Tel: 555 0101", ""), ("Bo", "22 Oak Rd", "Tel: 555 0102", "Unit 4<br>")]
    extract = learn_pages(markup, rows, ("name", "street", "phone"))
    assert extract(markup.format("Cy", "3 Ash Way", "Tel: 555 0103", "A<br>B<br>")) == [
        ("Cy", "3 Ash Way", "Tel: 555 0103")
    ]


def test_line_found_by_index_is_null_if_line_count_differs():
    markup = "<h1>{0}</h1><p>{1}<br>{2}<br>{3}</p>"
    rows = [("Ada", "Elm St", "Leeds", "England"), ("Bo", "Oak Rd", "Cork", "Ireland")]
    extract = learn_pages(markup, rows, ("name", "street", "city"))
    assert extract(markup.format("Cy", "Ash Way", "Bern", "Suisse")) == [("Cy", "Ash Way", "Bern")]
    assert extract(markup.format("Cy", "Ash Way<br>Annex", "Bern", "Suisse")) == [("Cy", "Ash Way", None)]


@pytest.mark.parametrize("example_count", [1, 2])
@pytest.mark.parametrize("corner", ["<th></th>", "<th>Plan</th>", ""])
def test_records_in_table_columns_are_learned(corner, example_count):
    html = f"""<table><thead><tr>{corner}<th>Basic<th>Pro<th>Team</thead><tbody>
    <tr><th>Price<td>$5<td>$15<td>$40<tr><th>Users<td>1<td>7<td>25</table>"""
    rows = [("Basic", "$5", "1"), ("Pro", "$15", "7"), ("Team", "$40", "25")]
    examples = [
        (html, dict(zip(("plan", "price", "users"), row, strict=True))) for row in rows[:example_count]
    ]
    assert learn(examples)[0](html) == rows


@pytest.mark.parametrize("author_markup", ["{}", "<a href=/a>{}</a>"])
def test_second_author_of_both_examples_is_not_required(author_markup):
    def make_html(title, *authors):
        return f"<h1>{title}</h1><p class=by>{' and '.join(map(author_markup.format, authors))}</p>"

    books = [("Dune", "Ann Lee", "Bob Roy"), ("Emma", "Cy Tan", "Di Poe")]
    extract, _ = learn([(make_html(*book), {"author": book[1], "title": book[0]}) for book in books])
    assert extract(make_html("Kim", "Ed Fox")) == [("Ed Fox", "Kim")]
    assert extract(make_html("Kim", "Ed Fox", "Al Wu")) == [("Ed Fox", "Kim")]


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("<b>Sale: $329.95</b>", "$329.95"),
        ("<span class=special-price>$329.95</span>", "$329.95"),
        ("<span class=x>$329.95</span>", None),
        ("<style>.listprice {text-decoration: line-through}</style>", None),
        ("<b>Sale: $20 off</b>", "$349.95"),
        ("Shipping: <b>$4.95</b>", "$349.95"),
    ],
)
def test_price_is_current_or_null(rest, expected):
    markup = "<h1>{0}</h1><p class=sku>{2}</p><div><span class=listprice>{1}</span> {3}</div>"
    extract = learn_pages(
        markup, [("Lamp", "$10.00", "A", ""), ("Rug", "$25.00", "B", "")], ("name", "price", "sku")
    )
    assert extract(markup.format("Desk", "$349.95", "C", rest)) == [("Desk", expected, "C")]


def test_sale_in_both_examples_is_not_required():
    markup = "<h1>{0}</h1><p class=price>Was $99.00 Now {1}</p>"
    extract = learn_pages(markup, [("Lamp", "$10.00"), ("Rug", "$25.00")], ("name", "price"))
    assert extract("<h1>Desk</h1><p class=price>$7.00</p>") == [("Desk", "$7.00")]


@pytest.mark.parametrize(("text", "expected"), [("Out of stock", None), ("Free", "Free")])
def test_price_without_digits_keeps_its_record(text, expected):
    markup = "<h1>{0}</h1><p>{1}</p>"
    extract = learn_pages(markup, [("Lamp", "$10.00"), ("Rug", "$25.00")], ("name", "price"))
    assert extract(markup.format("Desk", text)) == [("Desk", expected)]


def test_lines_after_a_heading_are_checked():
    html = "<h3>Ann</h3><p>Chef<p>a@x.test<h3>Bob</h3><p>Cook<p>b@x.test"
    html += "<h3>Cy</h3><p>c@x.test<h3>Di</h3><p>Host<p>d@x.test"
    extract, _ = learn([(html, {"name": "Ann", "role": "Chef"}), (html, {"name": "Bob", "role": "Cook"})])
    assert extract(html)[2:] == [("Cy", None), ("Di", "Host")]


def test_only_line_of_a_card_is_checked():
    people = [("Ann", "a@x.test"), ("Bob", "b@x.test"), ("Cy", "On leave")]
    html = "".join(f"<div class=card><h3>{name}</h3><p>{line}</div>" for name, line in people)
    extract, _ = learn([(html, {"name": name, "email": line}) for name, line in people[:2]])
    assert extract(html)[2] == ("Cy", None)


CARDS_HTML = "<div class=plan><h3>Basic</h3><b>$5</b></div><div class=plan><h3>Pro</h3><b>$15</b></div>"
LIST_HTML = "<ul><li><i>Solo</i><u>$7</u><li><i>Duo</i><u>$9</u></ul>"
LIST_HTML += "<div class=plan><h3>Michael</h3><b>4 stars</b></div>"
CARDS_EXAMPLE = (CARDS_HTML, {"plan": "Basic", "price": "$5"}, "a.test")


def test_each_site_has_its_own_template():
    extract, warnings = learn([CARDS_EXAMPLE, (LIST_HTML, {"plan": "Solo", "price": "$7"}, "b.test")])
    assert extract(CARDS_HTML, "www.a.test") == [("Basic", "$5"), ("Pro", "$15")]
    assert extract(LIST_HTML, "b.test") == [("Solo", "$7"), ("Duo", "$9")]
    assert (extract(CARDS_HTML, "nota.test"), warnings) == ([], [])


def test_failed_site_is_reported_if_sites_may_be_skipped():
    examples = [CARDS_EXAMPLE, (LIST_HTML, {"plan": "Trio", "price": "$70"}, "b.test")]
    extract, (warning,) = learn(examples, skips_failed_sites=True)
    assert warning.startswith("site b.test will give no records: the example's 'plan', 'Trio', is not on")
    assert (len(extract(CARDS_HTML, "a.test")), extract(LIST_HTML, "b.test")) == (2, [])
    with pytest.raises(InputError, match="'Trio'"):
        learn(examples)


def test_field_without_rule_is_reported_unless_it_is_a_key():
    html = "<ul><li><b>Lamp</b> <i>red</i> <u>big</u><li><b>Rug</b> <i>blue</i> <u>small</u></ul>"
    examples = [(html, {"name": "Lamp", "look": "red"}), (html, {"name": "Rug", "look": "small"})]
    extract, (warning,) = learn(examples)
    assert extract(html) == [("Lamp", None), ("Rug", None)]
    assert warning.startswith("field 'look' will be null")
    with pytest.raises(InputError, match="'look'"):
        learn(examples, key="look")
