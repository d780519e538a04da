import random
from datetime import date, timedelta

from trailhound.extraction.extractor import SelectorExtractor
from trailhound.parser.page_parser import PageParser, ParserConfig, ParseRequest
from trailhound.spec.objective import Objective


def get_stale_flags(selectors, pages):
    """Parse the `(path, html)` pairs in order with one parser, and return whether each page is stale."""
    objective = Objective(name="items", goal="list", selectors=selectors)
    extractors = {"items": SelectorExtractor(objective, objective.selectors)}
    parser = PageParser(ParserConfig(extractors, keeps_routes=False, obeys_nofollow=True, follow_mode="all"))
    requests = (
        ParseRequest(
            f"http://127.0.0.1{path}",
            "text/html",
            body.encode(),
            objectives=["items"],
            computes_digest=False,
            computes_fingerprints=True,
        )
        for path, body in pages
    )
    results = list(map(parser.parse, requests))
    assert all(result.extraction_results["items"].records for result in results)
    history, stale_flags = set(), []
    for result in results:
        hashes = {*result.fingerprints.texts, *(line for _, line in result.fingerprints.numeric_lines)}
        stale_flags.append(hashes <= history)
        history |= hashes
    return stale_flags


def test_parse_treats_selected_attribute_as_new_content():
    gallery = [(f"/photo/{index}", f'<h1>Gallery</h1><p data-id="dsc{7 * index}">') for index in range(50)]
    assert not any(get_stale_flags({"fields": {"image": "p::attr(data-id)"}}, gallery))
    assert all(get_stale_flags({"fields": {"title": "h1"}}, gallery)[1:])


def test_parse_marks_calendar_stale_despite_selectors():
    days = [date(2020, 1, 1) + timedelta(days=31 * index) for index in range(50)]
    calendar = [
        (f"/cal/{day}", f'<h1>{day:%B %Y}</h1><time datetime="{day}"></time><a href="/cal/{day}">Here</a>')
        for day in days
    ]
    fields = {
        "title": "h1",
        "day": "time::attr(datetime)",
        "link": "a::attr(href)",
    }
    assert all(get_stale_flags({"fields": fields}, calendar)[2:])


def test_parse_treats_record_with_new_date_as_new_content():
    days = [date(2020, 1, 1) + timedelta(days=7 * index) for index in range(20)]
    events = [(f"/cal/{day}", f"<h1>Events</h1><p><b>Yoga</b> <i>{day}</i>") for day in days]
    assert not any(get_stale_flags({"each": "p", "fields": {"name": "b", "day": "i"}}, events))


def test_parse_marks_reordered_items_stale_despite_selectors():
    def render_listing(seed):
        items = random.Random(seed).sample(range(20), 20)
        return (
            "<ul>"
            + "".join(f'<li><a href="/p/shirt-{item}">Shirt {item}</a></li>' for item in items)
            + "</ul>"
        )

    fields = {"all": "ul", "link": {"select": "a::attr(href)", "type": "array"}}
    assert all(
        get_stale_flags(
            {"fields": fields}, [(f"/shop?sort={index}", render_listing(index)) for index in range(50)]
        )[10:]
    )
