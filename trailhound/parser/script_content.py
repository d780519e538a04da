"""Decides whether scripts probably add content to a page: for `fetch.render: auto`, and for the summary."""

from collections.abc import Collection

from trailhound.records.types import ExtractionResult
from trailhound.web import notices
from trailhound.web.html.load_more import has_infinite_scroll, has_load_more_button
from trailhound.web.html.page import Page
from trailhound.web.html.script_regions import (
    RegionEvidence,
    find_central_region,
    find_pending_region,
    has_drawing_code,
    has_external_script,
    has_little_content,
    has_loading_indicator,
    list_inline_scripts,
)


def is_content_scripted(page: Page, extractions: Collection[ExtractionResult | None]) -> bool:
    """Return whether a script may draw what an objective looks for on the unrendered `page`.

    `extractions` has each objective's records, or None for one that reads the page's text. A needless
    rendering only costs time, so any evidence counts.
    """
    script_text = "\n".join(list_inline_scripts(page.tree))
    if not (script_text or has_external_script(page.tree)):
        return False
    if not any(map(_may_lack_values, extractions)):
        return has_loading_indicator(page.tree, page.markup)
    evidence = find_pending_region(page.tree, script_text, max_evidence=RegionEvidence.STRONG)
    if evidence >= RegionEvidence.STRONG:
        return True
    has_empty_block = _has_no_records(extractions) and evidence is RegionEvidence.WEAK
    may_draw = has_external_script(page.tree) or has_drawing_code(script_text)
    return may_draw and (has_empty_block or has_little_content(page.tree))


def list_script_notices(
    page: Page,
    extractions: Collection[ExtractionResult | None],
    *,
    can_render: bool,
    render_notices: tuple[str, ...] | None,
) -> tuple[str, ...]:
    """Return the notices about what `page` keeps behind its scripts.

    `render_notices` are those of the renderer, or None if the page was not rendered.
    """
    if render_notices is not None:
        is_unused = has_load_more_button(page)
        return (*render_notices, notices.UNUSED_LOAD_MORE) if is_unused else render_notices
    if not (has_external_script(page.tree) or list_inline_scripts(page.tree)):
        return ()
    if has_load_more_button(page):
        return (notices.UNUSED_LOAD_MORE,)
    if not can_render and _is_clearly_scripted(page, extractions):
        return (notices.NEEDS_SCRIPTS,)
    return (notices.UNUSED_SCROLL,) if has_infinite_scroll(page) else ()


def _is_clearly_scripted(page: Page, extractions: Collection[ExtractionResult | None]) -> bool:
    """Return whether the evidence that a script draws missing content is clear enough to tell the user."""
    if not any(map(_may_lack_values, extractions)):
        return False
    script_text = "\n".join(list_inline_scripts(page.tree))
    if not has_little_content(page.tree):
        return find_central_region(page.tree, script_text) >= RegionEvidence.STRONG
    min_evidence = RegionEvidence.WEAK if _has_no_records(extractions) else RegionEvidence.STRONG
    return has_drawing_code(script_text) or find_pending_region(page.tree, script_text) >= min_evidence


def _has_no_records(extractions: Collection[ExtractionResult | None]) -> bool:
    return any(extraction and not extraction.records for extraction in extractions)


def _may_lack_values(extraction: ExtractionResult | None) -> bool:
    """Return whether the records are unknown, or there are none, or a field is empty in all of them."""
    if extraction is None or not extraction.records:
        return True
    rows = [record.data for record in extraction.records if isinstance(record.data, dict)]
    return any(all(row.get(field) in (None, "", []) for row in rows) for field in (rows[0] if rows else ()))
