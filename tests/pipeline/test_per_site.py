"""Objectives that are tracked for each site separately."""

from tests.pipeline.helpers import SELECTOR_OBJECTIVE
from tests.support.objectives import make_pricing_page, make_spec
from tests.support.site import MockResponse, make_page


async def test_per_site_objective_is_met_despite_endless_and_dead_sites(crawls, serve):
    def make_endless_page(request):
        links = [f"{request.path.rstrip('/')}{digit}" for digit in range(10)]
        return make_page(f"Article {request.path}", *(f"/{link.lstrip('/')}" for link in links))

    routes = {
        "/": make_page("Home", "/pricing", "/more"),
        "/pricing": make_pricing_page("Pricing", Basic=12),
        "*": make_page("More"),
    }
    vendors = [serve(routes, host=f"127.0.1.{number}") for number in range(1, 19)]
    endless, dead = (
        serve({"*": make_endless_page}, host="127.0.2.1"),
        serve({"*": MockResponse(status=500)}, host="127.0.2.2"),
    )
    objective = {**SELECTOR_OBJECTIVE, "key": "plan", "done_when_record": {"required": ["price"]}}
    seeds = [site.make_url() for site in (endless, dead, *vendors)]
    result, records = await crawls.run(
        make_spec(
            endless, None, objective, seeds=seeds, per_site=True, follow="all", limits={"max_pages": 90}
        )
    )
    progress = result["objectives"]["plans"]
    assert [progress["stop_reason"] for progress in progress["sites"].values()].count("met") == 18
    assert (progress["stop_reason"], progress["site_count"], result["ended_by"]) == (None, 20, "max_pages")
    assert len({record.site for record in records}) == len(result["evidence"]["plans"]) == 18
