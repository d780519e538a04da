"""A shop whose products can be edited, and whose pages can be replaced by faults."""

import random
from zlib import crc32

from tests.support.site import MockResponse, make_page, make_redirect

PAGE_SIZE = 4
LISTING_SELECTORS = {"each": "div.product", "fields": {"name": "h2", "price": ".price", "size": ".size"}}
SIGN_IN_PAGE = make_page("Sign in", body='<form><input name="user"><input type="password" name="p"></form>')
FAULT_RESPONSES = {
    "outage": MockResponse("Bad gateway", status=502),
    "maintenance": make_page("Shop", "/", body="<p>We are down for scheduled maintenance.</p>"),
    "foreign_maintenance": make_page("Huoltokatko", body="<p>Palaamme pian, kiitos kärsivällisyydestä.</p>"),
    "sign_in": SIGN_IN_PAGE,
    "sign_in_redirect": make_redirect("/login"),
    "challenge": make_page("Just a moment...", body="<p>Checking your browser before you continue.</p>"),
}
TEMPLATE_FAULTS = {"renamed_record": ('"product"', '"item"'), "renamed_field": ('"price"', '"cost"')}
FAULTS = [*FAULT_RESPONSES, *TEMPLATE_FAULTS]


def make_spec(url, *, key=("name",), **settings):
    objective = {"name": "products", "goal": "products", "key": list(key), "selectors": LISTING_SELECTORS}
    frontier = {"retry": {"count": 0, "outage_timeout": 0.01}}
    return {
        "seeds": [url],
        "objectives": [objective],
        "follow": "all",
        "model": None,
        "frontier": frontier,
        **settings,
    }


class MonitoredShop:
    """Listing pages give each product's name and price. With `has_details`, its own page adds the size.

    Use `respond` as a site's "*" route. Pages have an ETag.
    """

    def __init__(self, product_count=10, *, has_details=False):
        self.has_details = has_details
        self.products = {}
        self.unlisted = {}
        """Products whose pages still exist, but are not linked."""
        self.fault, self.faulty_paths = None, None
        """The name of a fault, and the paths that have it. None means all."""
        self._last_number = 0
        for _ in range(product_count):
            self.add_product()

    def add_product(self, *, is_first=False):
        self._last_number += 1
        number = self._last_number
        size = f"{number + 20} cm" if self.has_details else None
        product = {
            f"/item/{number}": {"name": f"Lamp model {number}", "price": f"${number}.50", "size": size}
        }
        self.products = product | self.products if is_first else self.products | product

    def edit_randomly(self, generator: random.Random):
        edit, path = (
            generator.choice(["add", "price", "price", "delete", "unlist"]),
            generator.choice(list(self.products)),
        )
        if edit == "add" or len(self.products) <= PAGE_SIZE + 2:
            self.add_product(is_first=generator.random() < 0.5)
        elif edit == "price":
            self.products[path] = {**self.products[path], "price": f"${generator.randrange(100, 999)}.00"}
        elif edit == "delete":
            del self.products[path]
        else:
            self.unlisted[path] = self.products.pop(path)

    def get_records(self):
        return {product["name"]: product for product in self.products.values()}

    def list_paths(self):
        return [*self._get_listings(), *(self.products if self.has_details else ())]

    def respond(self, request):
        has_fault = self.faulty_paths is None or request.path in self.faulty_paths
        if request.path == "/login":
            return SIGN_IN_PAGE
        if has_fault and self.fault in FAULT_RESPONSES:
            return FAULT_RESPONSES[self.fault]
        if (body := self._render_page(request.path)) is None:
            return MockResponse("Not found", status=404)
        if has_fault and self.fault:
            body = body.replace(*TEMPLATE_FAULTS[self.fault])
        etag = f'"{crc32(body.encode())}"'
        if request.headers.get("if-none-match") == etag:
            return MockResponse(status=304)
        return MockResponse(body, headers={"ETag": etag})

    def _get_listings(self):
        paths = list(self.products)
        return {
            f"/?page={start // PAGE_SIZE + 1}" if start else "/": paths[start : start + PAGE_SIZE]
            for start in range(0, len(paths), PAGE_SIZE)
        }

    def _render_page(self, path):
        if product := (self.products | self.unlisted).get(path):
            body = (
                f'<div class="product"><h2>{product["name"]}</h2><p class="size">{product["size"]}</p></div>'
            )
            return make_page(product["name"], "/", body=body)
        listings = self._get_listings()
        if path not in listings:
            return None
        body = "".join(
            f'<div class="product"><h2>{self.products[item]["name"]}</h2>'
            f'<p class="price">{self.products[item]["price"]}</p></div>'
            for item in listings[path]
        )
        next_pages = list(listings)[list(listings).index(path) + 1 :][:1]
        return make_page("Shop", *(listings[path] if self.has_details else ()), *next_pages, body=body)
