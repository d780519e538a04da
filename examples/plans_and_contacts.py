"""Collects plans and contacts in one crawl of the bundled site, with no model and no network."""

import asyncio

from pydantic import BaseModel

import trailhound
from trailhound.demo import serve_demo_site


class Plan(BaseModel):
    name: str
    monthly_usd: float


class Contact(BaseModel):
    desk: str
    email: str


registry = trailhound.Registry(state=["product", "pricing", "company", "contacts"])


@registry.scorer
def score_by_keywords(link: trailhound.Candidate) -> float:
    """Give a link 50 points for each keyword of the registry's state that its URL contains."""
    return sum(50 for keyword in link.state if keyword in link.url)


OBJECTIVES = [
    {
        "goal": "find the subscription plans",
        "schema": Plan,
        "selectors": {"each": ".plans tbody tr", "fields": {"name": "./td[1]", "monthly_usd": "./td[2]"}},
        "done_when_record": {"properties": {"name": {"const": "Basic"}}},
        "score_with": "score_by_keywords",
    },
    {
        "goal": "list the ways to get in touch",
        "schema": Contact,
        "selectors": {"each": "li.contact", "fields": {"desk": "h3", "email": "a"}},
        "key": "email",
        "target_items": 4,
        "score_with": "score_by_keywords",
    },
]


async def main(home_url: str) -> None:
    spec = {"seeds": [home_url], "objectives": OBJECTIVES, "model": None}
    async with await trailhound.start(spec, registry=registry) as crawl:
        result = await crawl.result()
    for plan in await crawl.objective(Plan).records():
        print(f"{plan.name}: ${plan.monthly_usd:g} a month")
    for contact in await crawl.objective(Contact).records():
        print(f"{contact.desk}: {contact.email}")
    print(f"{result['pages']['fetched']} pages: {await crawl.stop_reason()}")


if __name__ == "__main__":
    with serve_demo_site() as url:
        asyncio.run(main(url))
