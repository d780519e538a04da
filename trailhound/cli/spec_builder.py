"""Builds a spec from a spec file or a stored crawl, plus seeds and flags."""

import os
import sys
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trailhound.cli.spec_flags import apply_spec_flags
from trailhound.errors import InputError, UnknownCrawlError
from trailhound.spec import CrawlSpec, Seed, parse_spec
from trailhound.spec.base import format_validation_error
from trailhound.spec.files import load_seeds_file, load_spec_file

_UNINHERITED_LIMITS = ("max_pages", "max_pages_per_site", "max_seconds")
_EXTENSIONS_BY_FLAG = {"--spec": (".json", ".toml", ".yaml", ".yml"), "--seeds": (".csv", ".txt", ".xlsx")}


def collect_seeds(urls: Sequence[str], seeds_file: Path | None) -> list[Seed]:
    """Return the seeds from `urls`, followed by those in `seeds_file`."""
    for url, (flag, extensions) in product(urls, _EXTENSIONS_BY_FLAG.items()):
        if url.lower().endswith(extensions) and os.path.isfile(url):
            raise InputError(f"{url} is a file, not a URL; give it with {flag}")
    try:
        url_seeds = [Seed(url=url) for url in urls]
    except ValidationError as error:
        raise InputError(format_validation_error(error).removeprefix("url: ")) from None
    return [*url_seeds, *(load_seeds_file(seeds_file, _print_warning) if seeds_file else ())]


def _print_warning(message: str) -> None:
    print(message, file=sys.stderr)


def build_spec(
    *, spec_file: Path | None, seeds: list[Seed], crawl_id: str | None, flags: Mapping[str, Any]
) -> CrawlSpec:
    """Return the spec in `spec_file`, or else that of `crawl_id`, with `seeds` added and `flags` applied."""
    if spec_file:
        document = load_spec_file(spec_file)
    else:
        document = _load_base_document(crawl_id, flags, has_seeds=bool(seeds))
    if seeds and isinstance(existing_seeds := document.get("seeds", []), list):
        document["seeds"] = [*existing_seeds, *seeds]
    apply_spec_flags(document, flags)
    return parse_spec(document)


def _load_base_document(crawl_id: str | None, flags: Mapping[str, Any], *, has_seeds: bool) -> dict[str, Any]:
    """Return the stored spec of `crawl_id` as JSON, or an empty spec for a new crawl."""
    can_create = has_seeds or "keep-open" in flags
    if crawl_id is not None:
        from trailhound.client.crawl_ids import validate_crawl_id
        from trailhound.client.store_reader import StoredCrawl

        try:
            document = StoredCrawl(validate_crawl_id(crawl_id)).load_spec().to_json()
        except UnknownCrawlError:
            if not can_create:
                raise
        else:
            return _select_inherited_settings(document, has_goal="goal" in flags) if has_seeds else document
    if not can_create:
        raise InputError("give a URL, --seeds FILE or --spec FILE; `trailhound crawl --help` has examples")
    return {"seeds": []}


def _select_inherited_settings(document: dict[str, Any], *, has_goal: bool) -> dict[str, Any]:
    """Return the settings of the stored spec `document` that a command with new URLs inherits.

    Such a command sets its own seeds, page and time limits and `keep_open`, and with `has_goal` its own
    objectives and model. Scope, politeness and model budgets are kept, so that they are never lost silently.
    """
    dropped_keys = {"keep_open", "objectives", "model"} if has_goal else {"keep_open"}
    inherited = {key: value for key, value in document.items() if key not in dropped_keys}
    limits = {
        name: value for name, value in document.get("limits", {}).items() if name not in _UNINHERITED_LIMITS
    }
    return {**inherited, "seeds": [], "limits": limits}
