"""Crawls that extract fields with the real local model."""

import json

from tests.support.command import read_records, run_trailhound
from tests.support.site import make_page

PRODUCT_COUNT = 14


def test_shop_is_read_once_with_learned_selectors_and_stalls(serve, tmp_path):
    products = {
        f"/lamp/{index}": (f"Desk Lamp {index}", f"${index + 10}.50") for index in range(PRODUCT_COUNT)
    }
    routes = {
        path: f"<title>{name}</title><h1>{name}</h1><p class=price>{price}</p><button>Add to cart</button>"
        for path, (name, price) in products.items()
    }
    cards = "".join(
        f"<li><a href={path}>{name}</a><p>{price}</p>" for path, (name, price) in products.items()
    )
    routes["/"] = make_page("Lamps", "/story/0", body=f"<ul>{cards}</ul>")
    for index in range(100):
        routes[f"/story/{index}"] = make_page(
            f"Story {index}", f"/story/{index + 1}", body=f"Chapter {index}"
        )
    site, output_path = serve(routes), tmp_path / "out.jsonl"
    fields = ["--field", "name:product name", "--field", "price:its price"]
    arguments = ["--goal", "list the products", *fields, "--id", "shop", "-o", output_path, "--json"]
    progress = json.loads(run_trailhound("crawl", site.make_url(), *arguments).stdout)
    rows = [tuple(record["data"].values()) for record in read_records(output_path)]
    assert sorted(rows) == sorted(products.values())
    assert [objective["stop_reason"] for objective in progress["objectives"].values()] == ["stalled"]
    assert "p.price" in run_trailhound("selectors", "shop").stdout
