"""Crawls whose site and model fail at random points, compared with a baseline crawl."""

import json
import math
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tests.support.command import read_records, run_trailhound
from tests.support.crash_site import (
    PAGES_PER_SECTION,
    RECORDS_PER_PAGE,
    build_spec,
    get_seed_url,
    start_model_server,
    start_site,
)
from tests.support.model_server import HttpErrorReply
from tests.support.site import MockResponse, RecordedRequest

_SITE_RESPONSES = {
    **{f"site {status}": MockResponse(status=status) for status in (403, 408, 429, 500, 502, 503, 504)},
    "site 429 with Retry-After": MockResponse(status=429, headers={"Retry-After": "1"}),
    "site challenge": MockResponse(status=403, headers={"cf-mitigated": "challenge"}),
    "site drops connections": None,
}
_MODEL_STATUSES = {"model 429": 429, "model 500": 500, "model 503": 503, "model drops connections": None}
_RATE_LIMIT = "site allows one request in two"
_FAULT_KINDS = (*_SITE_RESPONSES, *_MODEL_STATUSES, _RATE_LIMIT)
_FAULTS_PER_CRAWL = 10
_SECTION_COUNT = 12
_MAX_FAULT_SECONDS = 5
_RETRY_POLICY = {"initial": 0.05, "maximum": 0.2, "outage_timeout": 2}
_MAX_STARTS = 30
_EXIT_INCOMPLETE = 3


class FaultTrialResult(NamedTuple):
    """What one crawl produced, in a form that can be compared between trials."""

    records: Counter[str]
    counts: dict[str, int]
    fault_count: int
    restart_count: int


class FaultTrial:
    """One crawl through the `trailhound` command. Each fault starts once a random page count is served."""

    def __init__(self, fault_kinds: list[str], random_seed: int) -> None:
        self._random = random.Random(random_seed)
        page_counts = range(2 * PAGES_PER_SECTION, _SECTION_COUNT * PAGES_PER_SECTION)
        thresholds = sorted(self._random.sample(page_counts, len(fault_kinds)))
        self._planned_faults = list(zip(thresholds, fault_kinds, strict=True))
        self._lock = threading.Lock()
        self._served_paths: set[str] = set()
        self._fault_kind, self._fault_ends_at, self._fault_count = "", 0.0, 0
        self._site, self._model = start_site(), start_model_server()
        for path in ("*", "/robots.txt"):
            route = self._site.routes.get(path, lambda _: MockResponse(status=404))
            self._site.routes[path] = partial(self._serve_page, route)
        for task in ("rate", "extract", "judge"):
            setattr(self._model, task, partial(self._call_model, getattr(self._model, task)))

    def run(self) -> FaultTrialResult:
        """Run the same command until it no longer ends as `incomplete`."""
        spec = build_spec(self._site, self._model) | {
            "seeds": [get_seed_url(self._site, section) for section in range(_SECTION_COUNT)],
            "keep_open": False,
            "frontier": {"retry": _RETRY_POLICY},
        }
        with self._site, self._model, tempfile.TemporaryDirectory(prefix="trailhound-faults-") as directory:
            spec_path, output_path = Path(directory, "spec.json"), Path(directory, "records.jsonl")
            spec_path.write_text(json.dumps(spec))
            arguments = ("crawl", "--spec", spec_path, "-o", output_path, "--json")
            environment = {**self._model.env, "TRAILHOUND_HOME": directory}
            for restart_count in range(_MAX_STARTS):
                result = run_trailhound(*arguments, expected_status=None, env=environment)
                if result.returncode != _EXIT_INCOMPLETE:
                    assert result.returncode == 0, result.stderr
                    return self._build_result(json.loads(result.stdout), output_path, restart_count)
        raise AssertionError(f"the crawl was still incomplete after {_MAX_STARTS} starts")

    def _get_active_fault(self, *, is_model_call: bool) -> str:
        """Return the kind of the active fault or "". A fault starts on a request that it affects."""
        with self._lock:
            if time.monotonic() < self._fault_ends_at:
                return self._fault_kind
            for index, (threshold, kind) in enumerate(self._planned_faults):
                if threshold <= len(self._served_paths) and (kind in _MODEL_STATUSES) == is_model_call:
                    del self._planned_faults[index]
                    seconds = self._random.uniform(0.1, _MAX_FAULT_SECONDS)
                    print(
                        f"{kind} for {seconds:.1f} s after {len(self._served_paths)} pages", file=sys.stderr
                    )
                    self._fault_kind, self._fault_ends_at = kind, time.monotonic() + seconds
                    self._fault_count += 1
                    return kind
            return ""

    def _serve_page(self, route: Callable[[RecordedRequest], Any], request: RecordedRequest) -> Any:
        kind = self._get_active_fault(is_model_call=False)
        if kind in _SITE_RESPONSES:
            return _SITE_RESPONSES[kind]
        if kind == _RATE_LIMIT and len(self._site.log) % 2:
            return MockResponse(status=429)
        self._served_paths.add(request.path)
        return route(request)

    def _call_model(self, script: Callable[[Any], Any], call: Any) -> Any:
        # A model that has never responded fails the crawl, which is not what this trial measures.
        kind = self._get_active_fault(is_model_call=True) if self._model.billed_tokens else ""
        if kind not in _MODEL_STATUSES:
            return script(call)
        if (status := _MODEL_STATUSES[kind]) is None:
            raise ConnectionError
        return HttpErrorReply(status)

    def _build_result(self, progress: Any, output_path: Path, restart_count: int) -> FaultTrialResult:
        records = Counter(
            json.dumps([record[key] for key in ("objective", "data", "url", "quote")]).replace(
                self._site.origin, ""
            )
            for record in read_records(output_path)
        )
        item_counts = {name: objective["items"] for name, objective in progress["objectives"].items()}
        return FaultTrialResult(records, progress["pages"] | item_counts, self._fault_count, restart_count)


def run_fault_trials(fault_count: int, concurrent_crawl_count: int, random_seed: int) -> Counter[str]:
    """Run crawls until at least `fault_count` faults have occurred, and return totals by metric name."""
    generator = random.Random(random_seed)

    def run_crawl(fault_kinds: list[str], crawl_seed: int) -> FaultTrialResult:
        return FaultTrial(fault_kinds, crawl_seed).run()

    baseline = run_crawl([], 0)
    assert len(baseline.records) == _SECTION_COUNT * PAGES_PER_SECTION * RECORDS_PER_PAGE, baseline.counts
    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(concurrent_crawl_count) as executor:
        # A crawl may end before its last faults are due.
        while (remaining_count := fault_count - totals["faults"]) > 0:
            kinds = list(_FAULT_KINDS) * math.ceil(remaining_count / len(_FAULT_KINDS))
            kinds = generator.sample(kinds, remaining_count)
            batches = [
                kinds[start : start + _FAULTS_PER_CRAWL] for start in range(0, len(kinds), _FAULTS_PER_CRAWL)
            ]
            for result in executor.map(run_crawl, batches, [generator.getrandbits(32) for _ in batches]):
                totals["faults"] += result.fault_count
                totals["crawls"] += 1
                totals["restarts after incomplete"] += result.restart_count
                totals["records"] += result.records.total()
                totals["records lost"] += (baseline.records - result.records).total()
                totals["records doubled or invented"] += (result.records - baseline.records).total()
                totals["crawls with wrong counts"] += 0 if result.counts == baseline.counts else 1
    return totals
