"""Extracts an objective's records from a page, as a list or as one record."""

import re
from collections.abc import Sequence

from trailhound.extraction.detection.embedded_lists import build_embedded_page
from trailhound.extraction.detection.page_facts import PageFacts
from trailhound.extraction.detection.text_tree import clean_text
from trailhound.extraction.detection.typed_values import find_date
from trailhound.extraction.record_origins import attach_origins
from trailhound.models.local.records.concepts import ConceptSpace
from trailhound.models.local.records.confirmed_markup import confirm_records
from trailhound.models.local.records.detail_matcher import match_detail
from trailhound.models.local.records.list_matcher import match_lists
from trailhound.models.local.records.record_builder import RecordBuilder
from trailhound.models.local.records.record_query import RecordQuery
from trailhound.models.local.records.single_plans import match_single_plans
from trailhound.models.local.records.values import FoundRecord
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.spec.objective import Objective
from trailhound.web.html.page import Page

_POST_PATH = re.compile(r"//[^/]+/(?:.*/)?(?:blog|news|posts?|changelog|press|archives?|20\d\d/\d\d)/[^/?]")
_MAX_SHELL_TEXT_LENGTH = 1500
_MAX_BYLINE_LENGTH = 120
_BYLINE = re.compile(
    r"\b(?:[Pp]osted|[Pp]ublished|[Bb]y [A-Z]|min read|[Vv]eröffentlicht|[Pp]ublié|[Pp]ublicado)"
)
_BYLINE_SEPARATOR = re.compile(r" ?[·•|] ?| [–—-] ")
_POST_TYPES = frozenset(("blogposting", "newsarticle"))


class FieldExtractor:
    """An objective's fields, interpreted once and called for each page. Thread-safe."""

    def __init__(self, space: ConceptSpace, objective: Objective) -> None:
        self.query = RecordQuery(space, objective)
        self._builder = RecordBuilder(self.query)

    def __call__(self, page: Page) -> ExtractionResult:
        return self._builder.build_result(self._find_records(PageFacts(page)), page.tree.get("lang", ""))

    def attach_origins(self, page: Page, records: Sequence[ExtractedRecord]) -> list[ExtractedRecord]:
        """Return the `records` of `page` with origins, if equal values do not make two of them one thing."""
        title_field = self.query.title_field
        if title_field is None or not records or not self.query.may_have_equal_records:
            return list(records)
        return attach_origins(page, records, title_field.name)

    def _find_records(self, facts: PageFacts) -> list[FoundRecord]:
        query = self.query
        if query.record_type == "plan" and _is_dated_post(facts):
            return []
        detail = match_detail(query, facts)
        is_single = query.expects_single_record and query.record_type != "plan"
        records = [] if is_single or (detail and detail.is_declared) else match_lists(query, facts)
        if records and (detail is None or not detail.is_certain or _shares_value(detail.record, records)):
            return records
        if detail:
            return [detail.record]
        if not is_single and (records := self._find_embedded_records(facts)):
            return records
        return match_single_plans(query, facts) if query.record_type == "plan" else []

    def _find_embedded_records(self, facts: PageFacts) -> list[FoundRecord]:
        """Return the records of the page's embedded JSON, unless displayed text may contradict them."""
        is_shell = len(facts.text_tree.text) < _MAX_SHELL_TEXT_LENGTH
        has_prices = any(not amount.is_incidental and amount.value for amount in facts.amount_index.amounts)
        if not (self.query.price_field or is_shell):
            return []
        page = build_embedded_page(facts.page, includes_scripts=is_shell)
        records = match_lists(self.query, PageFacts(page)) if page else []
        needs_confirmation = has_prices and self.query.price_field
        return confirm_records(self.query, facts, records) if needs_confirmation else records


def _shares_value(record: FoundRecord, others: list[FoundRecord]) -> bool:
    """Return whether `record` was made from the values of a list, and so is not the page's own."""
    offsets = {value.offset for value in record.values.values()} - {None}
    return any(value.offset in offsets for other in others for value in other.values.values())


def _is_dated_post(facts: PageFacts) -> bool:
    """Return whether the page is a blog post or a news item, whose prices may be out of date."""
    if _POST_PATH.search(facts.page.url):
        return True
    title = facts.page.title.casefold()
    if any(
        not _POST_TYPES.isdisjoint(entity.types)
        and any(name.casefold() in title for name in entity.get_values("headline", "name"))
        for entity in facts.entities
    ):
        return True
    for heading in [heading for heading in facts.headings if heading.tag == "h1"][:1]:
        following = facts.text_tree.text[heading.end : heading.end + _MAX_BYLINE_LENGTH].strip()
        line = clean_text(following.partition("\n")[0])
        if (date := find_date(line)) and (_BYLINE.search(line) or date in _BYLINE_SEPARATOR.split(line)):
            return True
    return bool(facts.page.tree.xpath("//article[.//h1][./time or ./*[position() < 4]//time]"))
