"""The site, the scripted model and the spec of a crash trial.

The site has any number of sections, and each is reachable only from its own seed.
"""

from tests.support.model_server import ModelServer, find_records
from tests.support.site import MockSite, make_page

PAGES_PER_SECTION = 7
RECORDS_PER_PAGE = 3


def start_site() -> MockSite:
    return MockSite({"*": lambda request: _render_page(request.path)}, latency=0.02)


def start_model_server() -> ModelServer:
    model = ModelServer(extract=find_records(r"(?P<plan>Plan\w+) costs (?P<price>\$\d+)"))
    # Disable selector replay, which would soon replace the model, so that kills interrupt model calls.
    model.scope = lambda call: False
    return model


def get_seed_url(site: MockSite, section: int) -> str:
    return site.make_url(f"/{section}/0")


def build_spec(site: MockSite, model: ModelServer) -> dict[str, object]:
    """Return the spec of an open crawl of section 0, with one selector objective and one model objective."""
    selectors = {"each": "p.good", "fields": {"name": ":scope"}}
    fields = {"plan": "plan name", "price": "monthly price"}
    return {
        "seeds": [get_seed_url(site, section=0)],
        "objectives": [
            {"name": "goods", "goal": "list the goods", "selectors": selectors},
            {"name": "plans", "goal": "list the plans", "fields": fields, "done_when": "all have a price"},
        ],
        "model": model.model,
        "limits": {"max_pages": 100_000},
        "keep_open": True,
    }


def _render_page(path: str) -> str:
    """Return the page at /SECTION/INDEX.

    A section is a binary tree, so a lost link loses pages. Each page also links to the section's root,
    which must not be fetched twice.
    """
    section, index = map(int, path.strip("/").split("/"))
    name = f"{section}x{index}"
    links = [
        f"/{section}/{target}" for target in (2 * index + 1, 2 * index + 2, 0) if target < PAGES_PER_SECTION
    ]
    goods = "".join(f'<p class="good">Good {name} in {colour}</p>' for colour in ("red", "blue"))
    return make_page(
        f"Shelf {name}", *links, body=f"{goods}<p>Plan{name} costs ${100 * section + index + 1}</p>"
    )
