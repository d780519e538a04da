"""Runs the real local model on a page."""

from trailhound.models import local
from trailhound.spec import Objective
from trailhound.web.html.page import parse_page


def extract_result(objective, body, url="https://example.com/page"):
    page = parse_page(url, body.encode(), "text/html; charset=utf-8")
    return local.load_model().extract_records(Objective.model_validate(objective), page)


def extract_rows(objective, body, url="https://example.com/page"):
    """Return the values of each record as a tuple."""
    return [tuple(record.data.values()) for record in extract_result(objective, body, url).records]


def fill_template(template, *rows):
    """Return `template` formatted with each of `rows`, joined."""
    return "".join(template.format(*row) for row in rows)
