"""Crawls a generated shop with hand-written selectors and with field descriptions, and prints the CPU time.

Usage: python -m benchmarks.fields [PRODUCT_COUNT] [FOLLOW_MODE]
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.goals.file_server import serve_directory

_PRODUCTS_PER_CATEGORY = 25
_WORDS = ["Oak", "Steel", "Linen", "Glass", "Nordic", "Compact", "Folding", "Classic", "Wide", "Green"]
_NOUNS = ["Lamp", "Chair", "Table", "Shelf", "Rug", "Mirror", "Vase", "Stool"]
_DEFINITIONS: dict[str, dict[str, Any]] = {
    "selectors": {"selectors": {"each": ".product", "fields": {"name": "h1", "price": ".price"}}},
    "fields": {"fields": {"name": "product name", "price": "current price"}},
}


def write_shop(directory: Path, product_count: int) -> set[tuple[str, str]]:
    """Write the shop's pages, and return the name and price of each product."""
    generator = random.Random(0)
    products = [
        (
            f"{generator.choice(_WORDS)} {generator.choice(_NOUNS)} {index}",
            f"${generator.uniform(5, 500):.2f}",
        )
        for index in range(product_count)
    ]
    starts = range(0, product_count, _PRODUCTS_PER_CATEGORY)
    menu = "<nav>" + "".join(f"<a href=c{start}.html>Furniture {start}</a> " for start in starts) + "</nav>"
    (directory / "index.html").write_text(f"<title>Shop</title>{menu}<h1>Shop</h1>")
    for start in starts:
        members = list(enumerate(products))[start : start + _PRODUCTS_PER_CATEGORY]
        links = "".join(f"<li><a href=p{index}.html>{name}</a>" for index, (name, _) in members)
        (directory / f"c{start}.html").write_text(f"<title>Furniture</title>{menu}<ul>{links}</ul>")
    for index, (name, price) in enumerate(products):
        (directory / f"p{index}.html").write_text(
            f"<title>{name} | Shop</title>{menu}<div class=product><h1>{name}</h1><p class=price>{price}</p>"
            f"<button>Add to cart</button><p>{' '.join(generator.choices(_WORDS, k=150))}</p></div>"
        )
    return set(products)


def run_crawl(directory: Path, spec: dict[str, Any]) -> tuple[float, list[tuple[str, str]]]:
    """Return the CPU seconds of the command and its child processes, and the records."""
    spec_path, output_path = directory / "spec.json", directory / "out.jsonl"
    spec_path.write_text(json.dumps(spec))
    start_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [sys.executable, "-m", "trailhound", "crawl", "--spec", spec_path, "-o", output_path],
        env=os.environ | {"TRAILHOUND_HOME": tempfile.mkdtemp(dir=directory)},
        capture_output=True,
        check=True,
    )
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_seconds
    return seconds, [
        tuple(json.loads(line)["data"].values()) for line in output_path.read_text().splitlines()
    ]


def main(product_count: str = "1000", follow_mode: str = "relevant") -> None:
    with tempfile.TemporaryDirectory() as name:
        expected = write_shop(directory := Path(name), int(product_count))
        with serve_directory(directory) as (url, _):
            for method, definition in _DEFINITIONS.items():
                objective = {"goal": "list the products with their prices"} | definition
                seconds, rows = run_crawl(
                    directory, {"seeds": [url], "objectives": [objective], "follow": follow_mode}
                )
                print(
                    f"{method}: {seconds:.1f} CPU s, {len(rows)} records, {len(expected & set(rows))} correct"
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
