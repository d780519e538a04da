"""Objectives, links and pages that the generative model tests share."""

from trailhound.spec import Objective
from trailhound.web.html.page import parse_page
from trailhound.web.html.types import Link

PLANS_OBJECTIVE = Objective(
    goal="find subscription prices",
    done_when="the Basic plan has a price",
    fields={"plan": "plan name", "price": "monthly price"},
)
REFUNDS_OBJECTIVE = Objective(
    goal="find the refund period", done_when="we know how long the refund period is"
)
LINKS = [Link("http://shop.test/pricing", "Pricing"), Link("http://shop.test/jobs", "Jobs")]
PRICE_PATTERN = r"(?P<plan>\w+) costs (?P<price>\$\d+)"


def make_page(main, outside_main=""):
    html = f"<html><body><main>{main}</main>{outside_main}</body></html>"
    return parse_page("http://shop.test/pricing", html.encode(), "text/html; charset=utf-8")


def make_paragraph_page(*texts):
    return make_page("".join(f"<p>{text}</p>" for text in texts))


def make_evidence(*data):
    return [{"data": item, "url": "http://shop.test/p", "quote": ""} for item in data]
