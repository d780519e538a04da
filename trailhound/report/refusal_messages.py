"""Sentences on refused values and records. The summary, `explain`, `preview` and the report share them."""

from trailhound.records.types import Refusal
from trailhound.report.messages import pluralize


def describe_refusal(refusal: Refusal) -> str:
    """Return the refusal's effect, field, value and reason."""
    effect = "Record dropped" if refusal.is_record_dropped else "Set to null"
    subject = " ".join(filter(None, [refusal.field, refusal.value and f"“{refusal.value}”"]))
    return ": ".join(filter(None, [effect, subject, refusal.reason]))


def describe_refusal_counts(*, rejected_count: int, nulled_count: int) -> str:
    """Return a phrase such as "2 records dropped, 1 value set to null", or "" if both counts are 0."""
    phrases = [
        rejected_count and f"{pluralize(rejected_count, 'record')} dropped",
        nulled_count and f"{pluralize(nulled_count, 'value')} set to null",
    ]
    return ", ".join(phrase for phrase in phrases if phrase)
