"""A goal-directed, durable web crawler. Names load on first use, so that the command starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trailhound.client.checks import check as check
    from trailhound.client.handle import CrawlHandle as CrawlHandle
    from trailhound.client.handle import attach as attach
    from trailhound.client.start import start as start
    from trailhound.client.sync import attach_sync as attach_sync
    from trailhound.client.sync import check_sync as check_sync
    from trailhound.client.sync import run as run
    from trailhound.client.sync import start_sync as start_sync
    from trailhound.errors import TrailhoundError as TrailhoundError
    from trailhound.frontier.entry import Entry as Entry
    from trailhound.frontier.entry import FetchStatus as FetchStatus
    from trailhound.frontier.entry import QueueKey as QueueKey
    from trailhound.frontier.layer import Layer as Layer
    from trailhound.frontier.url_filter import Candidate as Candidate
    from trailhound.handled_page import HandledPage as HandledPage
    from trailhound.questions.types import Answer as Answer
    from trailhound.records.types import PageMetadata as PageMetadata
    from trailhound.records.types import Record as Record
    from trailhound.registry import Registry as Registry
    from trailhound.spec import CrawlSpec as CrawlSpec
    from trailhound.spec import Objective as Objective
    from trailhound.spec import Seed as Seed
    from trailhound.store.database import Store as Store
    from trailhound.worker import TrailhoundPlugin as TrailhoundPlugin

_MODULES_BY_NAME = {
    "Answer": "questions.types",
    "Candidate": "frontier.url_filter",
    "CrawlHandle": "client.handle",
    "CrawlSpec": "spec",
    "Entry": "frontier.entry",
    "FetchStatus": "frontier.entry",
    "HandledPage": "handled_page",
    "Layer": "frontier.layer",
    "Objective": "spec",
    "PageMetadata": "records.types",
    "QueueKey": "frontier.entry",
    "Record": "records.types",
    "Registry": "registry",
    "Seed": "spec",
    "Store": "store.database",
    "TrailhoundError": "errors",
    "TrailhoundPlugin": "worker",
    "attach": "client.handle",
    "attach_sync": "client.sync",
    "check": "client.checks",
    "check_sync": "client.sync",
    "run": "client.sync",
    "start": "client.start",
    "start_sync": "client.sync",
}
__all__ = list(_MODULES_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'trailhound' has no attribute {name!r}")
    return getattr(import_module(f"trailhound.{_MODULES_BY_NAME[name]}"), name)
