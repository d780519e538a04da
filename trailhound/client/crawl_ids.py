"""Validates and generates crawl ids."""

import hashlib
import itertools
import re
from collections.abc import Iterator

from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import InputError, UnknownCrawlError
from trailhound.progress import Progress, has_run_to_end
from trailhound.runtime.locations import get_crawl_server_directory
from trailhound.spec import CrawlSpec
from trailhound.store.crawls import CHECK_ID_SUFFIX
from trailhound.store.database import Store
from trailhound.urls import get_site

_MAX_ID_CHARS = 200
_MAX_SITE_PREFIX_CHARS = 40
_DIGEST_CHARS = 6


def validate_crawl_id(crawl_id: str) -> str:
    """Return `crawl_id`, or raise InputError if it is blank, unprintable or too long."""
    if not (crawl_id.strip() and crawl_id.isprintable() and len(crawl_id) <= _MAX_ID_CHARS):
        raise InputError(
            f"a crawl id must be 1 to {_MAX_ID_CHARS} printable characters, "
            f"not {crawl_id[:_MAX_ID_CHARS]!r} ({len(crawl_id)} characters)"
        )
    if crawl_id.endswith(CHECK_ID_SUFFIX):
        raise InputError(
            f"the crawl id {crawl_id!r} ends in {CHECK_ID_SUFFIX!r}, which is reserved for checks"
        )
    return crawl_id


def resolve_crawl_id(crawl_id: str | None, spec: CrawlSpec, store: Store) -> str:
    """Return the validated `crawl_id`, or an id derived from `spec` if it is None.

    The same spec gives the same id, so that it resumes its crawl. Once that crawl has finished and is not
    `incomplete`, the id gets the next numeric suffix.
    """
    if crawl_id is not None:
        return validate_crawl_id(crawl_id)
    prefix = "crawl"
    if spec.seeds:
        prefix = re.sub(r"[^\w.]+", "-", get_site(spec.seeds[0].url))[:_MAX_SITE_PREFIX_CHARS].strip("-")
    digest = hashlib.sha256(spec.model_dump_json(exclude_defaults=True).encode()).hexdigest()
    candidates = _iter_candidate_ids(f"{prefix}-{digest[:_DIGEST_CHARS]}")
    return next(candidate for candidate in candidates if not _is_complete(_load_progress(candidate, store)))


def find_unused_id(base_id: str, store: Store) -> str:
    """Return the first of `base_id`, `base_id-2`, ... that has no stored progress and no server directory."""
    return next(
        candidate
        for candidate in _iter_candidate_ids(base_id)
        if _load_progress(candidate, store) is None and not get_crawl_server_directory(candidate).exists()
    )


def _iter_candidate_ids(base_id: str) -> Iterator[str]:
    return itertools.chain([base_id], (f"{base_id}-{suffix}" for suffix in itertools.count(2)))


def _is_complete(progress: Progress | None) -> bool:
    return progress is not None and has_run_to_end(progress) and not progress.get("is_notifying")


def _load_progress(crawl_id: str, store: Store) -> Progress | None:
    try:
        return StoredCrawl(crawl_id, store).load_progress()
    except UnknownCrawlError:
        return None
