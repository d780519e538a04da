"""Small sites about fictional products, for a first crawl that needs no network."""

from trailhound.demo.server import serve_demo_site, serve_vendor_sites

VENDOR_OBJECTIVE = {
    "name": "prices",
    "goal": "find subscription prices",
    "fields": {"plan": "its name", "price": "monthly price"},
    "done_when": "the Basic plan has a price",
}

__all__ = ["VENDOR_OBJECTIVE", "serve_demo_site", "serve_vendor_sites"]
