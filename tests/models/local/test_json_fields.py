"""The real local model on JSON responses."""

import json

import pytest

from trailhound.models import local
from trailhound.spec import Objective
from trailhound.web.html.page import parse_page

PRODUCT = {"name": "product name", "price": "current price"}
PERSON = {"name": "full name", "role": "job title", "email": "email address"}
CASES = {
    "exact names": (PRODUCT, [{"id": 1, "name": "Desk", "price": 5}], [("Desk", 5)]),
    "synonyms": (PRODUCT, {"data": [{"sku": "A1", "title": "Desk", "cost": "5.00"}]}, [("Desk", "5.00")]),
    "nested values": (
        {**PRODUCT, "currency": "currency code", "brand": "maker"},
        {
            "edges": [
                {
                    "node": {
                        "title": "Desk",
                        "price": {"amount": 5, "currency": "EUR"},
                        "brand": {"id": 3, "name": "Lux"},
                    }
                }
            ]
        },
        [("Desk", 5, "EUR", "Lux")],
    ),
    "old price": (PRODUCT, [{"productName": "Desk", "compare_at_price": 9, "sale_price": 5}], [("Desk", 5)]),
    "other period": (
        {"plan": "plan name", "price": "monthly price"},
        [{"name": "Basic", "annual_price": 90}],
        [("Basic", None)],
    ),
    "cents": (PRODUCT, [{"name": "Desk", "price_cents": 500}], [("Desk", None)]),
    "two prices": (PRODUCT, [{"name": "Desk", "price_a": 5, "price_b": 6}], [("Desk", None)]),
    "null member": (PRODUCT, [{"name": "Desk", "price": None, "cost": 2}], [("Desk", None)]),
    "facets": (
        PRODUCT,
        {
            "facets": [{"name": "Red", "count": 4}, {"name": "Blue", "count": 2}],
            "hits": [{"name": "Desk", "price": 5}],
        },
        [("Desk", 5)],
    ),
    "last page": (PRODUCT, {"facets": [{"name": "Red", "count": 4}], "hits": []}, []),
    "one record": (
        PRODUCT,
        {"name": "Desk", "price": 5, "reviews": [{"name": "Ann", "stars": 4}]},
        [("Desk", 5)],
    ),
    "wrapped record": (PRODUCT, {"product": {"title": "Desk", "price": 5}}, [("Desk", 5)]),
    "people": (
        PERSON,
        {
            "users": [
                {
                    "fullName": "Ann Lee",
                    "position": "Director",
                    "mail": "a@x.test",
                    "company": {"name": "Lux"},
                }
            ]
        },
        [("Ann Lee", "Director", "a@x.test")],
    ),
    "name in parts": (
        PERSON,
        [{"first_name": "Ann", "last_name": "Lee", "job": "Chef", "email": "a@x.test"}],
        [(None, "Chef", "a@x.test")],
    ),
    "someone else's email": (
        PERSON,
        [{"name": "Ann", "role": "Chef", "manager": {"email": "b@x.test"}}],
        [("Ann", "Chef", None)],
    ),
    "posts": (
        {
            "title": "headline",
            "author": "who wrote it",
            "date": "publication date",
            "link": "URL of the post",
        },
        [
            {
                "headline": "Hello",
                "user": {"id": 1},
                "author": {"name": "Ann"},
                "published_at": "2024-03-05",
                "updated_at": "2024-04-01",
                "url": "https://x.test/1",
                "image_url": "https://x.test/1.png",
            }
        ],
        [("Hello", "Ann", "2024-03-05", "https://x.test/1")],
    ),
    "descriptions": (
        {
            "repository": "name of the repository",
            "stars": "number of stars",
            "available": "whether it is in stock",
        },
        [{"name": "lamp", "star_count": 7, "forks_count": 2, "in_stock": True, "private": False}],
        [("lamp", 7, True)],
    ),
    "rows": (PRODUCT, {"columns": ["id", "name", "price"], "rows": [[1, "Desk", 5]]}, [("Desk", 5)]),
    "only variant": (
        PRODUCT,
        {"products": [{"title": "Desk", "variants": [{"title": "Default", "price": 5}]}]},
        [("Desk", 5)],
    ),
    "several variants": (
        PRODUCT,
        {
            "products": [
                {"title": "Desk", "variants": [{"title": "S", "price": 5}, {"title": "L", "price": 6}]}
            ]
        },
        [("Desk", None)],
    ),
    "unrelated": (PERSON, {"name": "App", "icons": [{"src": "/a.png", "sizes": "48x48"}]}, []),
}


@pytest.mark.parametrize(("fields", "data", "expected"), CASES.values(), ids=CASES)
def test_fields_match_members(fields, data, expected):
    page = parse_page("https://x.test/api", json.dumps(data).encode(), "application/json")
    result = local.load_model().extract_records(Objective(goal="list the products", fields=fields), page)
    assert [tuple(record.data.values()) for record in result.records] == expected


def test_passages_are_found():
    data = {
        "faq": [
            {"q": "Do you ship abroad?", "a": "We ship to Canada."},
            {"q": "Refunds?", "a": "Within 30 days."},
        ]
    }
    page = parse_page("https://x.test/api", json.dumps(data).encode(), "application/json")
    best = local.load_model().rank_passages(Objective(goal="find the refund policy"), page)[0]
    assert "Within 30 days." in best.data and "Within 30 days." in best.quote
