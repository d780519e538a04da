"""The page that a registered handler receives."""

from abc import ABC, abstractmethod
from typing import Any, overload

from pydantic import BaseModel

from trailhound.web.html.page import Page


class HandledPage(ABC):
    """What a handler collects and enqueues is stored when it returns, or not at all."""

    url: str
    tag: str
    depth: int
    title: str
    document: Page
    """The parsed page: `.tree` (lxml), `.text`, `.markdown` and `.links()`."""
    state: Any
    """The `state` of the registry."""

    @property
    def text(self) -> str:
        return self.document.text

    @overload
    async def extract[M: BaseModel](self, kind: type[M]) -> list[M]: ...
    @overload
    async def extract(self, kind: str) -> list[Any]: ...
    @abstractmethod
    async def extract(self, kind: Any) -> list[Any]:
        """Return the page's records of an objective or of any pydantic class. They count once collected."""

    @overload
    def extract_sync[M: BaseModel](self, kind: type[M]) -> list[M]: ...
    @overload
    def extract_sync(self, kind: str) -> list[Any]: ...
    @abstractmethod
    def extract_sync(self, kind: Any) -> list[Any]:
        """Do what `extract` does, in a handler that is a plain function."""

    @abstractmethod
    def collect(self, records: Any, objective: str | type | None = None) -> None:
        """Keep one record or a list. `objective` defaults to the only one, or else to the record's class."""

    @abstractmethod
    def enqueue(self, url: str, *, tag: str | None = None, priority: float = 0) -> None:
        """Queue `url` without rating it. The frontier's rules still apply."""

    @abstractmethod
    def stop(self) -> None:
        """End the crawl, as the `stop` signal does."""
