import pytest

from tests.extraction.replay.samples import (
    OBJECTIVE,
    make_lamp_record,
    make_list_samples,
    make_numbered_page,
    make_product_samples,
)
from tests.support.lamp_shop import (
    FIELDS,
    get_product_name,
    get_product_price,
    make_list_page,
    make_product_page,
)
from trailhound.extraction.replay.verification import learn_verified_selectors, replay_selectors
from trailhound.spec import Objective


def replay_html(verified, html, objective=OBJECTIVE):
    """Return the replayed records' data, or None if replay fails or the page has unseen features."""
    result = replay_selectors(objective, verified.selectors, make_numbered_page(html))
    return (
        [record.data for record in result.records]
        if result and result.features <= verified.features
        else None
    )


@pytest.fixture(scope="module")
def product_selectors():
    return learn_verified_selectors(OBJECTIVE, make_product_samples())


@pytest.fixture(scope="module")
def list_selectors():
    return learn_verified_selectors(OBJECTIVE, make_list_samples())


def test_replay_accepts_typical_pages(product_selectors, list_selectors):
    assert replay_html(product_selectors, make_product_page(50)) == [make_lamp_record(50)]
    assert replay_html(list_selectors, make_list_page([70, 71, 72])) == [
        make_lamp_record(70),
        make_lamp_record(71),
        make_lamp_record(72),
    ]


def test_replay_rejects_page_of_other_template(product_selectors, list_selectors):
    assert replay_html(product_selectors, make_list_page([70, 71])) is None
    assert replay_html(list_selectors, make_product_page(50)) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (get_product_price(50), ""),
        (get_product_price(50), "Call us"),
        (get_product_price(50), f"<del>{get_product_price(50)}</del> $5.00"),
        ('<div class="about">', '<p class="price">$5.00</p><div class="about">'),
        ('<div class="about">', '<div class="about"><p>Today only $5.00</p>'),
        ("</article>", '<section class="bundle">Oak Lantern No7, free</section></article>'),
    ],
)
def test_replay_rejects_product_page_with_unseen_features(product_selectors, old, new):
    assert replay_html(product_selectors, make_product_page(50).replace(old, new)) is None


@pytest.mark.parametrize(
    "extra_markup",
    [
        '<li class="card"><h3>Oak Lantern No7</h3></li>',
        '<li class="card"><p>Oak Lantern No7, free</p></li>',
        '<li class="featured"><b>Oak Lantern No7</b> <i>$5.00</i></li>',
        "</ul><table><tr><td>Oak Lantern No7</td><td>five dollars</td></tr></table><ul>",
    ],
)
def test_replay_rejects_list_with_atypical_row(list_selectors, extra_markup):
    assert replay_html(list_selectors, make_list_page([70, 71, 72], "/next", extra_markup)) is None


def test_replay_rejects_unseen_text_if_field_was_always_null():
    objective = Objective(goal="list the lamps", fields=FIELDS | {"maker": "who makes it"})

    def render_list(numbers, note="In stock"):
        rows = (
            f"<li><h3>{get_product_name(number)}</h3><b>{get_product_price(number)}</b><p>{note}</p></li>"
            for number in numbers
        )
        return f"<main><ul>{''.join(rows)}</ul></main>"

    number_ranges = [range(6 * number, 6 * number + 6) for number in range(6)]
    samples = [
        (
            make_numbered_page(render_list(numbers), numbers[0]),
            [make_lamp_record(number) | {"maker": None} for number in numbers],
        )
        for numbers in number_ranges
    ]
    verified = learn_verified_selectors(objective, samples)
    assert len(replay_html(verified, render_list([80, 81]), objective)) == 2
    assert replay_html(verified, render_list([80, 81], "Made by Lampworks"), objective) is None


def test_verification_fails_if_model_omits_rows_or_pages():
    samples = make_list_samples()
    assert learn_verified_selectors(OBJECTIVE, [*samples[:-1], (samples[-1][0], samples[-1][1][1:])]) is None
    assert (
        learn_verified_selectors(
            OBJECTIVE, [*make_product_samples(), (make_numbered_page(make_product_page(9), 9), [])]
        )
        is None
    )


def test_verification_fails_if_model_rewrites_values():
    samples = [
        (page, [record | {"name": record["name"].lower()}]) for page, (record,) in make_product_samples()
    ]
    assert learn_verified_selectors(OBJECTIVE, samples) is None


def test_verification_fails_if_held_out_pages_duplicate_training_pages():
    copies = [
        (make_numbered_page(make_product_page(number), 100 + number), [make_lamp_record(number)])
        for number in (1, 2)
    ]
    assert learn_verified_selectors(OBJECTIVE, make_product_samples()[:4] + copies) is None
