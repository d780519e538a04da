"""Builds plans, frontiers and entries from spec settings, without a Temporal server."""

import msgspec

from trailhound.frontier.entry import Entry, FetchStatus
from trailhound.frontier.frontier import Frontier
from trailhound.pipeline.plan_builder import Tuning, build_plan
from trailhound.registry import Registry
from trailhound.spec import parse_spec

ORIGIN = "https://a.example"


def make_plan(tuning=None, **spec):
    """Return the plan of a spec whose seed is ORIGIN."""
    return build_plan(parse_spec({"seeds": [ORIGIN], **spec}), Registry(), tuning or Tuning())


def make_frontier(on_pruned=lambda pruned_entry, reason: None, user_layers=(), **settings):
    """Return an empty frontier. `settings` are the keys of the spec's `frontier`."""
    return Frontier(make_plan(frontier=settings).frontier, on_pruned, user_layers=user_layers)


def make_entry(path, depth=1, **fields):
    """Return an entry for `path`, which is a path on ORIGIN or an absolute URL."""
    url = ORIGIN + path if path.startswith("/") else path
    return Entry(url, url.split("/")[2], depth, **fields)


def make_redirect_status(path):
    return FetchStatus("moved", location=ORIGIN + path, location_site="a.example")


def take_all(frontier: Frontier, now=0):
    return list(frontier.top.take(now, lambda key: True))


def get_paths(entries):
    return [queued.url.removeprefix(ORIGIN) for queued in entries]


def round_trip_json(value):
    return msgspec.json.decode(msgspec.json.encode(value))
