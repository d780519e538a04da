import pytest

from trailhound.extraction.extractor import SelectorExtractor
from trailhound.parser.page_identity import IdentityRequest
from trailhound.parser.page_parser import PageParser, ParserConfig, ParseRequest
from trailhound.spec import Objective
from trailhound.web.html.page import parse_page


@pytest.mark.parametrize("is_variant", [False, True])
def test_selector_only_page_is_not_segmented(is_variant):
    objective = Objective(goal="prices", selectors={"each": "li", "fields": {"name": "a", "price": "b"}})
    extractors = {"prices": SelectorExtractor(objective, objective.selectors)}
    parser = PageParser(ParserConfig(extractors, keeps_routes=False, obeys_nofollow=True, follow_mode="all"))
    items = "".join(f"<li><a href=/{number}>Kettle {number}</a> <b>${number}</b>" for number in range(60))
    body = (
        f"<title>Shop</title><script src=a.js></script><h1>All <i>kettles</i></h1><ul>{items}</ul>".encode()
    )
    request = ParseRequest(
        "http://shop.test/list",
        "text/html",
        body,
        ["prices"],
        computes_digest=False,
        computes_fingerprints=True,
        identity=IdentityRequest("selectors"),
        is_variant=is_variant,
    )
    page = parse_page(request.url, body, request.content_type)
    result = parser.parse(request, page)
    assert len(result.extraction_results["prices"].records) == 60 and result.fingerprints
    cached_names = set(vars(page))
    assert page.text and "_unclassified_segments" in set(vars(page)) - cached_names


@pytest.mark.parametrize(("follow_mode", "has_fingerprints"), [("all", True), ("none", False)])
def test_trap_fingerprints_are_computed_only_where_links_are_followed(follow_mode, has_fingerprints):
    parser = PageParser(ParserConfig({}, keeps_routes=False, obeys_nofollow=True, follow_mode=follow_mode))
    body = b"<p>Kettles</p><a href=/2>More</a>"
    request = ParseRequest(
        "http://shop.test/", "text/html", body, ["pages"], computes_digest=False, computes_fingerprints=True
    )
    assert (parser.parse(request).fingerprints is not None) is has_fingerprints
