"""Helpers that build pages, and that apply written or learned selectors to them."""

import json

from trailhound.extraction.extractor import SelectorExtractor
from trailhound.extraction.induction.learner import learn_selectors
from trailhound.spec import Objective
from trailhound.web.html.page import parse_page

SHOP_HTML = """<html><head><title>Lamps | Shop</title><base href="/shop/"></head><body><h1>Lamps</h1><ul>
<li class="item" id="a"><h3><a href="desk#top">Desk lamp</a></h3><p>Now <b>only</b> $1,299.50</p>
  <i>brass</i> <i>small</i> <img src="//cdn.example/desk.png"></li>
<li class="item" id="b"><h3><a href="/floor">Floor lamp</a></h3></li>
<li class="item"></li></ul><dl><dt>Ships</dt><dd>Monday</dd></dl></body></html>"""

PEOPLE = [
    ("Ann Lee", "Director", "ann@x.test"),
    ("Bob Roy", "Engineer", "bob@x.test"),
    ("Cy Tan", "cy@x.test"),
    ("Di Poe", "PhD", "Analyst", "di@x.test"),
]
PEOPLE_EXAMPLES = [dict(zip(("name", "role", "email"), lines, strict=True)) for lines in PEOPLE[:2]]


def make_page(html, path="p"):
    return parse_page(f"http://shop.test/{path}", html.encode(), "text/html; charset=utf-8")


def make_cards_page(cards, name_tag="p"):
    """Return a page with one card per tuple of lines. The first line is in `name_tag`, the rest in `p`."""
    bodies = (f"<{name_tag}>{name}</{name_tag}><p>{'<p>'.join(lines)}" for name, *lines in cards)
    return make_page("".join(f"<div class=person>{body}</div>" for body in bodies))


def apply_selectors(selectors, html=SHOP_HTML, **objective_options):
    """Return the `ExtractionResult` of the spec value `selectors` on `html`."""
    objective = Objective.model_validate({"goal": "lamps", "selectors": selectors, **objective_options})
    page = parse_page("http://s.test/x", html.encode(), "text/html")
    return SelectorExtractor(objective, objective.selectors)(page)


def extract_data(selectors, html=SHOP_HTML, **objective_options):
    return [record.data for record in apply_selectors(selectors, html, **objective_options).records]


def learn_extractor(samples, is_exhaustive=False, **objective_options):
    """Learn selectors and return a function from a page to its records' data.

    The selectors make a round trip through JSON, as they do when a user pastes them into a spec.
    """
    names = [name for _, records in samples for record in records for name in record]
    spec = {"goal": "stock", **(objective_options or {"fields": dict.fromkeys(names, "a value")})}
    selectors = learn_selectors(Objective.model_validate(spec), samples, is_exhaustive=is_exhaustive)
    objective = Objective.model_validate({**spec, "selectors": json.loads(selectors.model_dump_json())})
    extractor = SelectorExtractor(objective, objective.selectors)
    return lambda page: [record.data for record in extractor(page).records]


def learn_and_extract(page, examples):
    """Learn selectors from `examples`, and return the value tuples and the refused count for `page`."""
    objective = Objective.model_validate({"goal": "list", "fields": dict.fromkeys(examples[0], "a value")})
    result = SelectorExtractor(objective, learn_selectors(objective, [(page, examples)]))(page)
    return [tuple(record.data.values()) for record in result.records], result.rejected_count
