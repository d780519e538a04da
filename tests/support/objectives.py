"""Pricing pages, an objective for them and a mock model that extracts their records."""

import pytest
from pydantic import BaseModel

from tests.support.model_server import ModelServer, find_records
from tests.support.site import make_page

PLANS_OBJECTIVE = {
    "name": "plans",
    "goal": "find plans",
    "fields": {"plan": "plan name", "price": "monthly price"},
}
PLAN_SELECTORS = {"each": "p", "fields": {"plan": "b", "price": "i"}}


class Plan(BaseModel):
    plan: str
    price: float


def make_pricing_page(title, *links, **prices):
    """Return a page with `links` and one paragraph for each plan name and price in `prices`."""
    rows = (f"<p><b>{plan}</b> costs <i>${price}</i></p>" for plan, price in prices.items())
    return make_page(title, *links, body="".join(rows))


def make_spec(site, model, *objectives, **overrides):
    """Return a spec that crawls `site` with short retries. `model` is a ModelServer or None."""
    fast_settings = {"frontier": {"retry": {"count": 1, "initial": 0.01}}, "fetch": {"sitemaps": False}}
    objectives = list(objectives) or [PLANS_OBJECTIVE]
    return {
        "seeds": [site.make_url()],
        "objectives": objectives,
        "model": model and model.model,
        **fast_settings,
        **overrides,
    }


def get_plan_names(records):
    return sorted(record.data["plan"] for record in records)


@pytest.fixture
def model(monkeypatch):
    with ModelServer(extract=find_records(r"(?P<plan>\w+) costs (?P<price>\$\d+)")) as server:
        # Prevent learned selectors from replacing the model, so that it extracts from every page.
        server.scope = lambda call: False
        yield server.patch_environment(monkeypatch)
