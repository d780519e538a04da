"""Stores the selectors that were learned from examples or a model's records, and the learning state."""

import msgspec
from msgspec.structs import replace
from sqlalchemy import update

from trailhound.spec import Selectors
from trailhound.store.crawls import to_json_text
from trailhound.store.record_writer import WriteResult
from trailhound.store.schema import learned_selectors, page_records
from trailhound.store.session import Session, build_upsert_clause

EXAMPLES_TEMPLATE = "examples"
"""The template name of the selectors that were learned from the spec's `examples`."""
_TEMPLATE_STATE_PREFIX = "notes on "
"""A row whose `template` is this prefix and a site has the site's `TemplateState` in place of selectors."""
_UPSERT_SELECTORS = build_upsert_clause(learned_selectors, "objective", "template")


def save_selectors(session: Session, objective: str, template: str, selectors: Selectors) -> None:
    row = (objective, template, selectors.model_dump_json(exclude_defaults=True))
    session.insert(learned_selectors, [row], _UPSERT_SELECTORS)


def load_all_selectors(session: Session) -> dict[str, dict[str, Selectors]]:
    """Return the crawl's learned selectors by objective, then by template."""
    selectors: dict[str, dict[str, Selectors]] = {}
    sql = (
        "SELECT objective, template, selectors FROM learned WHERE crawl = ? AND template NOT LIKE ? "
        "ORDER BY objective, template"
    )
    for objective, template, selectors_json in session.execute(sql, f"{_TEMPLATE_STATE_PREFIX}%"):
        selectors.setdefault(objective, {})[template] = Selectors.model_validate_json(selectors_json)
    return selectors


def load_selectors(session: Session, objective: str, template: str) -> Selectors | None:
    selectors_json = _load_json(session, objective, template)
    return None if selectors_json is None else Selectors.model_validate_json(selectors_json)


def delete_selectors(session: Session, objective: str, template: str) -> None:
    session.execute(
        "DELETE FROM learned WHERE crawl = ? AND objective = ? AND template = ?", objective, template
    )


def load_template_state(session: Session, objective: str, site: str) -> str | None:
    """Return the JSON that `save_template_state` stored, or None."""
    return _load_json(session, objective, _TEMPLATE_STATE_PREFIX + site)


def save_template_state(session: Session, objective: str, site: str, state_json: str) -> None:
    row = (objective, _TEMPLATE_STATE_PREFIX + site, state_json)
    session.insert(learned_selectors, [row], _UPSERT_SELECTORS)


def reopen_page_records(session: Session, objective: str, url: str) -> WriteResult | None:
    """Mark the write of the page's first visit as partial, so that the next write replaces its records.

    Return the `WriteResult` from before the change, or None if the stored write is absent or of a revisit.
    """
    sql = "SELECT receipt FROM harvests WHERE crawl = ? AND url = ? AND objective = ? AND visit = 0"
    rows = session.execute(sql, url, objective)
    if not rows:
        return None
    result = msgspec.json.decode(rows[0].receipt, type=WriteResult)
    statement = update(page_records).filter_by(crawl=session.crawl_number, url=url, objective=objective)
    session.connection.execute(statement.values(receipt=to_json_text(replace(result, is_partial=True))))
    return result


def load_example_urls(session: Session) -> set[str]:
    """Return the URLs of the pages that were fetched as examples and have not been crawled yet."""
    sql = (
        "SELECT b.url FROM bodies b LEFT JOIN pages p ON p.crawl = b.crawl AND p.url = b.url "
        "WHERE b.crawl = ? AND p.url IS NULL"
    )
    return {url for (url,) in session.execute(sql)}


def _load_json(session: Session, objective: str, template: str) -> str | None:
    sql = "SELECT selectors FROM learned WHERE crawl = ? AND objective = ? AND template = ?"
    return next((text for (text,) in session.execute(sql, objective, template)), None)
