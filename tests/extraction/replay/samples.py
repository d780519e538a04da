"""Pages of the benchmark shop, with the records that a model would extract from them."""

from tests.support.lamp_shop import (
    FIELDS,
    get_product_name,
    get_product_price,
    make_list_page,
    make_product_page,
)
from trailhound.spec import Objective
from trailhound.web.html.page import parse_page

OBJECTIVE = Objective(goal="list the lamps", fields=FIELDS)


def make_numbered_page(html, number=0):
    return parse_page(f"http://shop.test/{number}", html.encode(), "text/html")


def make_lamp_record(number):
    return {"name": get_product_name(number), "price": get_product_price(number)}


def make_product_samples():
    return [
        (make_numbered_page(make_product_page(number), number), [make_lamp_record(number)])
        for number in range(1, 7)
    ]


def make_list_samples():
    number_ranges = [range(5 * number, 5 * number + 5) for number in range(1, 7)]
    return [
        (
            make_numbered_page(make_list_page(numbers, "/next"), numbers[0]),
            list(map(make_lamp_record, numbers)),
        )
        for numbers in number_ranges
    ]
