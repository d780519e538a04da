"""The pydantic models of the crawl spec, and its validation."""

from trailhound.spec.crawl import CrawlSpec, Limits, Seed, parse_spec
from trailhound.spec.fetch import FetchSpec, Secret
from trailhound.spec.frontier import FrontierSpec
from trailhound.spec.objective import Example, Objective
from trailhound.spec.selectors import Selectors

__all__ = [
    "CrawlSpec",
    "Example",
    "FetchSpec",
    "FrontierSpec",
    "Limits",
    "Objective",
    "Secret",
    "Seed",
    "Selectors",
    "parse_spec",
]
