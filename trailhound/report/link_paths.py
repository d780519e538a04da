"""Reconstructs the link path from a seed to a URL, and merges several paths into trees."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Literal

from msgspec import Struct

from trailhound.store.url_history import UrlHistory, UrlHistoryReader
from trailhound.urls import get_origin

DiscoveryMethod = Literal["seed", "link", "redirect", "sitemap", "listed", "unknown"]
_DISCOVERY_LABELS: dict[DiscoveryMethod, str] = {
    "seed": "seed",
    "link": "link",
    "redirect": "redirect",
    "sitemap": "sitemap",
    "listed": "listed in the sitemap",
    "unknown": "reached by a path that is not stored yet",
}
_MAX_UNCOLLAPSED_NODES = 5


class LinkPathStep(Struct, rename={"discovery_method": "way"}):
    """One URL on a link path. The encoded field names are keys of `trailhound explain --json`."""

    url: str
    discovery_method: DiscoveryMethod
    """How the previous step led to `url`."""
    anchor: str | None = None
    ratings: dict[str, float | None] = {}
    """The link's rating for each objective, or None if the model returned none."""
    title: str | None = None

    @property
    def host(self) -> str:
        """The host of `url`, with its port if it has one."""
        return get_origin(self.url).partition("://")[2]

    @property
    def discovery_label(self) -> str:
        if self.discovery_method == "link" and self.anchor:
            return f"link “{self.anchor}”"
        return _DISCOVERY_LABELS[self.discovery_method]

    @property
    def ratings_label(self) -> str:
        return ", ".join(
            f"not rated for {name}" if rating is None else f"rated {rating:.0f} for {name}"
            for name, rating in self.ratings.items()
        )


class PathNode(Struct):
    """A step in a path tree, with the number of records that its page yielded."""

    step: LinkPathStep
    record_count: int


class PathBranch(Struct):
    """A linear chain of nodes, and the branches that start at its last node."""

    nodes: list[PathNode | int]
    """An integer is a count of omitted nodes."""
    children: list[PathBranch]


def load_link_path(tracer: UrlHistoryReader, url: str) -> list[LinkPathStep]:
    """Return the steps from the seed, or from the earliest stored ancestor, to `url`."""
    traces = _load_ancestry(tracer, url)
    return [
        _build_step(tracer, previous, trace) for previous, trace in zip([None, *traces], traces, strict=False)
    ]


def find_revisit_redirect_source(tracer: UrlHistoryReader, trace: UrlHistory) -> str | None:
    """Return the URL that redirected to `trace.url`, if only a revisit's redirect reached it.

    The URL log has no entry for such a redirect, so it is derived from the page's `first_url`.
    """
    first_url = trace.page.first_url if trace.page else None
    if (
        not first_url
        or first_url == trace.url
        or (trace.was_queued and trace.parent)
        or tracer.is_seed(trace.url)
    ):
        return None
    hops = [first_url, *tracer.load_redirect_chain(first_url)]
    return hops[hops.index(trace.url) - 1] if trace.url in hops else first_url


def _load_ancestry(tracer: UrlHistoryReader, url: str) -> list[UrlHistory]:
    """Return the parent chain of `url` from the URL log, continued across the redirects of revisits."""
    traces_by_url: dict[str, UrlHistory] = {}
    ancestors = tracer.load_link_path(url)
    while ancestors and (trace := ancestors.pop()).url not in traces_by_url:
        traces_by_url[trace.url] = trace
        if source_url := find_revisit_redirect_source(tracer, trace):
            ancestors = tracer.load_link_path(source_url)
    return list(reversed(traces_by_url.values()))


def _build_step(tracer: UrlHistoryReader, previous: UrlHistory | None, trace: UrlHistory) -> LinkPathStep:
    title = trace.page.title if trace.page else None
    if previous and find_revisit_redirect_source(tracer, trace):
        return LinkPathStep(url=trace.display_url, discovery_method="redirect", title=title)
    return LinkPathStep(
        url=trace.display_url,
        discovery_method=_get_discovery_method(tracer, previous, trace),
        anchor=trace.anchor,
        ratings=trace.ratings,
        title=title,
    )


def _get_discovery_method(
    tracer: UrlHistoryReader, previous: UrlHistory | None, trace: UrlHistory
) -> DiscoveryMethod:
    if previous is None:
        return "seed" if tracer.is_seed(trace.url) else "unknown"
    if previous.redirect_target == trace.url:
        return "redirect"
    if trace.is_sitemap:
        return "sitemap"
    return "listed" if previous.is_sitemap else "link"


def build_path_trees(
    paths: Iterable[list[LinkPathStep]], record_counts: Mapping[str, int]
) -> list[PathBranch]:
    """Merge `paths` into one tree for each distinct first step. `record_counts` is keyed by URL."""
    children_by_url: dict[str | None, dict[str, LinkPathStep]] = {}
    for path in paths:
        for previous, step in zip([None, *path], path, strict=False):
            children_by_url.setdefault(previous.url if previous else None, {})[step.url] = step

    def build_branch(first_step: LinkPathStep) -> PathBranch:
        steps = [first_step]
        while len(children := list(children_by_url.pop(steps[-1].url, {}).values())) == 1:
            steps += children
        nodes = [PathNode(step, record_counts.get(step.url, 0)) for step in steps]
        return PathBranch(_collapse_nodes(nodes), [build_branch(child) for child in children])

    return [build_branch(root) for root in children_by_url.get(None, {}).values()]


def _collapse_nodes(nodes: list[PathNode]) -> list[PathNode | int]:
    """Replace the middle of each long run of nodes without records by its length. Two remain at each end."""
    collapsed: list[PathNode | int] = []
    for has_records, group in groupby(nodes, key=lambda node: node.record_count > 0):
        run = list(group)
        if has_records or len(run) <= _MAX_UNCOLLAPSED_NODES:
            collapsed += run
        else:
            collapsed += [*run[:2], len(run) - 4, *run[-2:]]
    return collapsed
