"""`PageFacts`: everything that detection finds on one page, computed on first access."""

from bisect import bisect_left
from functools import cached_property

from trailhound.extraction.detection.amounts import Amount, AmountIndex
from trailhound.extraction.detection.candidates import ValueCandidate, find_candidates
from trailhound.extraction.detection.groups import Item, ItemGroup, find_groups
from trailhound.extraction.detection.markup import Entity, find_entities
from trailhound.extraction.detection.text_tree import Node, TextTree
from trailhound.web.html.page import Page
from trailhound.web.html.visible_text import HEADING_TAGS


class PageFacts:
    """The candidates of one page. Nothing here depends on an objective."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.text_tree = TextTree(page)

    @cached_property
    def amount_index(self) -> AmountIndex:
        return AmountIndex(self.text_tree)

    @cached_property
    def groups(self) -> list[ItemGroup]:
        return find_groups(self.text_tree)

    @cached_property
    def entities(self) -> list[Entity]:
        return find_entities(self.page.tree)

    @cached_property
    def headings(self) -> list[Node]:
        return [node for node in self.text_tree.nodes if node.tag in HEADING_TAGS]

    @cached_property
    def page_candidates(self) -> list[ValueCandidate]:
        """The candidates of the whole page, as one item."""
        return find_candidates(self.text_tree, (self.text_tree.root,), {})

    def get_amounts(self, item: Item) -> list[Amount]:
        return [amount for node in item for amount in self.amount_index.get_amounts(node.start, node.end)]

    def get_last_heading(self, start: int, end: int) -> str:
        """Return the text of the last heading that starts in a range, or ""."""
        index = bisect_left(self.headings, end, key=lambda heading: heading.start)
        heading = self.headings[index - 1] if index else None
        return (
            self.text_tree.get_text(heading.start, heading.end) if heading and heading.start >= start else ""
        )

    def get_item_text(self, item: Item) -> str:
        return " ".join(self.text_tree.get_text(node.start, node.end) for node in item)
