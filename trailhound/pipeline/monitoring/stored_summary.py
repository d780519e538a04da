"""Updates a crawl's stored counts and evidence after a check has changed its records."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from trailhound.objectives.evidence import Evidence, EvidenceRecord
from trailhound.pipeline.config import CrawlConfig
from trailhound.progress import create_initial_progress
from trailhound.store import crawls, record_reader
from trailhound.store.session import Session


def update_summary(crawl: Session, config: CrawlConfig) -> None:
    """Replace the record counts in the stored progress, and the stored evidence, from the current records."""
    progress = crawls.load_progress(crawl) or create_initial_progress()
    counts = record_reader.count_records_by_site(crawl)
    for name, objective in progress["objectives"].items():
        objective["items"] = sum(counts[name].values())
        for site, site_progress in objective.get("sites", {}).items():
            site_progress["items"] = counts[name].get(site, 0)
    evidence = {name: list(_iter_evidence(crawl, config, name)) for name in progress["objectives"]}
    crawls.save_progress(crawl, progress, evidence)


def _iter_evidence(crawl: Session, config: CrawlConfig, objective: str) -> Iterator[dict[str, Any]]:
    evidence_by_partition = defaultdict[str, Evidence](Evidence)
    for index, record in enumerate(record_reader.iter_records(crawl, objective)):
        score = record.score if config.ranks_passages else None
        evidence_by_partition[config.get_partition(record.site)].add(
            EvidenceRecord(str(index), record.data, record.url, record.quote, score)
        )
    for partition, evidence in evidence_by_partition.items():
        for item in evidence.records.values():
            yield {**item.to_json(), "site": partition} if partition else item.to_json()
