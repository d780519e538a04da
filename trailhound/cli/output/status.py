"""Formats a crawl's progress as plain-text messages."""

from trailhound.cli.output.text import format_line
from trailhound.progress import Progress, RejectedInput, RunState, StopReason
from trailhound.report.messages import STOP_REASON_LABELS, describe_crawl_state, pluralize
from trailhound.report.progress_messages import describe_omissions

_STATE_PHRASES: dict[RunState, str] = {
    "running": "is running",
    "paused": "is paused",
    "idle": "is idle, waiting for seeds",
    "interrupted": "was interrupted",
    "finished": "has finished",
    "failed": "has failed",
}
_MAX_REJECTIONS = 3


def format_headline(crawl_id: str, progress: Progress) -> str:
    phrase = "is incomplete" if progress["ended_by"] == "incomplete" else _STATE_PHRASES[progress["state"]]
    return f"Crawl {format_line(crawl_id)} {phrase}."


def format_end_reasons(progress: Progress) -> list[str]:
    """Return one line on why the crawl finished, unless its objectives did, and one per stopped objective."""
    lines = []
    end_reason = progress["ended_by"]
    if progress["state"] == "finished" and end_reason is not None and end_reason != "objectives":
        lines.append(describe_crawl_state(progress))
    if progress["state"] == "finished" and (earlier_count := progress.get("fetched_before_start")):
        if new_count := progress["pages"]["fetched"] - earlier_count:
            lines.append(f"The latest run fetched {new_count:,} of these pages.")
        elif end_reason == "incomplete":
            lines.append("The latest run fetched no page.")
        elif not progress.get("revisits"):
            lines.append(
                "The latest run fetched no page: all are from earlier runs. "
                "To fetch them again, use a new --id or none."
            )
    for name, objective in progress["objectives"].items():
        if stop_reason := objective["stop_reason"]:
            lines.append(f"Objective {format_line(name)}: {format_stop_reason(stop_reason)}.")
    return lines


def format_stop_reason(stop_reason: StopReason) -> str:
    return STOP_REASON_LABELS[stop_reason].lower()


def format_page_counts(progress: Progress) -> str:
    """Return the number of pages fetched, followed by the other page counts that are not zero."""
    pages = progress["pages"]
    other_counts = {"failed": pages["failed"], "skipped": pages["skipped"], "queued": pages["queued"]}
    phrases = [f"{count:,} {label}" for label, count in other_counts.items() if count]
    return ", ".join([f"{pluralize(pages['fetched'], 'page')} fetched", *phrases])


def format_model_usage(progress: Progress) -> str:
    """Return the calls, tokens and cost of the generative model, or "" if it was never called."""
    usage = progress["model"]
    phrases = []
    if usage["calls"]:
        phrases += [pluralize(usage["calls"], "model call"), pluralize(usage["tokens"], "token")]
    if usd := usage["usd"]:
        phrases.append(f"${usd:.4f}" if usd >= 0.0001 else f"${usd:.6f}")
    return ", ".join(phrases)


def format_warnings(progress: Progress) -> list[str]:
    """Return lines on waits, omissions, model failures, paused tags and the latest rejected inputs."""
    lines = describe_omissions(progress)
    if failure_count := progress["model"].get("failures"):
        lines.append(f"{pluralize(failure_count, 'model failure')}. The last: {progress.get('model_error')}")
    elif any(wait["host"] is None for wait in progress.get("waits", ())):
        lines.append(f"The last model error: {progress.get('model_error')}")
    if tags := progress.get("paused_tags"):
        lines.append(f"Paused tags: {', '.join(tags)}")
    lines += map(format_rejection, progress["rejected"][-_MAX_REJECTIONS:])
    return [format_line(line) for line in lines]


def format_rejection(rejection: RejectedInput) -> str:
    return format_line(f"Rejected {rejection['input']}: {rejection['reason']}")


def format_export_result(record_count: int, path: str) -> str:
    return f"Wrote {pluralize(record_count, 'record')} to {path}"
