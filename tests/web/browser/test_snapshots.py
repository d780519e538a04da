import random

import pytest

from trailhound.web.browser.live_page import parse_snapshot
from trailhound.web.browser.snapshots import SnapshotMerger

LAYOUTS = {
    "table": ("<table><tr><th>Name<th>Price</tr>{}</table>", "<tr><td><b>Item {0}</b><td>${1}</tr>"),
    "list": ("<h1>Shop</h1><ul>{}</ul>", "<li><b>Item {0}</b></li>"),
    "bare blocks": ("<div><div><h1>Shop</h1></div><div>{}</div></div>", "<div><b>Item {0}</b></div>"),
    "cells": ("<div>{}</div>", "<div><div>Acme</div><div><b>Item {0}</b></div><div>${1}</div></div>"),
    "price first": ("<div>{}</div>", "<div><i>${1}</i><b>Item {0}</b><a href='/cart'>Buy</a></div>"),
    "features": (
        "<div class=row><h1>Shop</h1></div><div class=row><div class=grid>{}</div></div>",
        "<div class=card><i>Brand {1}</i><b>Item {0}</b><ul><li>Red<li>Tall<li>Size {1}</ul></div>",
    ),
    "siblings of the heading": ("<h1>Shop</h1>{}<div>More soon</div>", "<a href='/{0}'><b>Item {0}</b></a>"),
    "sections": (
        "<section><h2>Lamps</h2><ul>{}</ul></section><section><h2>Other</h2><ul><li>Bulb</ul></section>",
        "<li><b>Item {0}</b> ${1}</li>",
    ),
}
WINDOWS = {
    "append": [(0, 10), (0, 20), (0, 21)],
    "replace": [(0, 5), (5, 10), (10, 15), (15, 20), (20, 21)],
    "virtual": [(0, 8), (1, 9), (6, 14), (12, 20), (13, 21), (9, 17)],
    "cycle": [(0, 7), (7, 14), (14, 21), (0, 7), (7, 14)],
    "emptied": [(0, 11), (11, 21), (0, 0)],
}


def merge_pages(bodies, *, is_paging):
    first, *others = (parse_snapshot(f"<html><body>{body}</body></html>".encode()) for body in bodies)
    merger = SnapshotMerger(first)
    progress = [merger.add_snapshot(tree, is_paging=is_paging) for tree in others]
    return [element.text for element in parse_snapshot(merger.serialize()).iter("b")], progress


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("windows", WINDOWS)
@pytest.mark.parametrize("is_paging", [False, True])
def test_every_item_is_kept_once(layout, windows, is_paging):
    page, item = LAYOUTS[layout]
    for seed in range(5):
        prices = random.Random(seed).choices(range(12), k=21)
        bodies = [
            page.format("".join(item.format(n, prices[n]) for n in range(start, end)))
            + f"<p>Showing up to {end}</p><button>More</button>"
            for start, end in WINDOWS[windows]
        ]
        names, _ = merge_pages(bodies, is_paging=is_paging)
        expected = [f"Item {n}" for n in range(21)]
        assert sorted(names) == sorted(expected)
        assert windows == "cycle" or names == expected


def test_values_that_change_in_place_are_not_new_items():
    bodies = [f"<ul><li><i>A</i><b>{n}1</b><li><i>B</i><b>{n}2</b></ul><p>12:00:0{n}</p>" for n in (1, 2)]
    assert merge_pages(bodies, is_paging=False) == (["21", "22"], [False])
    assert merge_pages(bodies, is_paging=True) == (["11", "12", "21", "22"], [True])


def test_expanded_item_replaces_its_short_form():
    bodies = [f"<ul><li><b>A</b>{details}<li><b>B</b></ul>" for details in ("", "<p>Details</p>")]
    assert merge_pages(bodies, is_paging=True) == (["A", "B"], [True])


def test_single_record_that_is_replaced_is_kept():
    bodies = [
        f"<div class=quote><b>Quote {n}</b><i>Author {n}</i></div><button>Next</button>" for n in range(3)
    ]
    assert merge_pages(bodies, is_paging=True)[0] == ["Quote 0", "Quote 1", "Quote 2"]


def test_rows_that_a_pager_hides_again_stay_shown():
    first, second = (
        parse_snapshot(f"<ul><li {first}>Red<li {second}>Blue</ul>".encode())
        for first, second in (("", "hidden"), ("style='display: none'", ""))
    )
    merger = SnapshotMerger(first)
    assert merger.add_snapshot(second, is_paging=True)
    assert b"none" not in merger.serialize()


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        (["ABC", "DAE", "FGA", "FGA"], "ABCDAEFGA"),
        (["ABC", "CDE"], "ABCCDE"),
        (["ABC", "DAE", "ABC"], "ABCDAE"),
        (["AB", "ABAC", "ABACA"], "ABACA"),
        (["ABCDE", "DEFGH"], "ABCDEFGH"),
        (["PABT", "PCDT", "PEFT"], "PABCDEFT"),
        (["PABCDT", "PEFGHT"], "PABCDEFGHT"),
    ],
)
def test_equal_rows_of_different_pages_are_kept_unless_pinned_or_overlapping(pages, expected):
    bodies = [
        f"<table>{''.join(f'<tr><td><b>{name}</b><td>$3.00' for name in page)}</table>" for page in pages
    ]
    assert sorted(merge_pages(bodies, is_paging=True)[0]) == sorted(expected)


def test_linked_item_on_two_pages_is_kept_once():
    bodies = ["".join(f"<li><a href=/{name}><b>{name}</b></a>" for name in page) for page in ("ABC", "DBE")]
    assert sorted(merge_pages(bodies, is_paging=True)[0]) == list("ABCDE")
