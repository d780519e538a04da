"""Configures logging: text or JSON Lines for a worker, or one-line warnings for a foreground crawl."""

import json
import logging
import os
from collections.abc import Callable
from datetime import UTC, datetime

_MAX_WARNINGS = 50
_MAX_WARNING_LENGTH = 500
_TEMPORAL_CONTEXT_ATTRIBUTES = ("temporal_workflow", "temporal_activity")


def configure_logging(*, as_json: bool) -> None:
    """Log to standard error: Trailhound's messages from INFO, and other libraries' from WARNING."""
    handler = logging.StreamHandler()
    text_formatter = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(_JsonFormatter() if as_json else text_formatter)
    handler.addFilter(_shorten_user_errors)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("trailhound").setLevel(logging.INFO)
    logging.captureWarnings(True)


def configure_brief_logging(write_line: Callable[[str], None]) -> None:
    """Pass each distinct warning to `write_line`. With TRAILHOUND_DEBUG set, log in full instead."""
    if os.environ.get("TRAILHOUND_DEBUG"):
        configure_logging(as_json=False)
    else:
        logging.basicConfig(handlers=[_UniqueWarningHandler(write_line)], level=logging.WARNING, force=True)
        logging.captureWarnings(True)


def _shorten_user_errors(record: logging.LogRecord) -> bool:
    """Remove the traceback of a user-facing activity error, such as an invalid spec. Always return True."""
    if record.exc_info and (activity := getattr(record, "temporal_activity", None)):
        from temporalio.exceptions import ApplicationError

        error = record.exc_info[1]
        # An unexpected exception is chained as `__cause__`, and keeps its traceback.
        if isinstance(error, ApplicationError) and error.__cause__ is None:
            record.msg, record.exc_info = "Crawl %r: %s", None
            record.args = (activity["workflow_id"], " ".join(error.message.split()))
    return True


class _UniqueWarningHandler(logging.Handler):
    """Writes each distinct warning as one line, with no traceback."""

    def __init__(self, write_line: Callable[[str], None]) -> None:
        super().__init__()
        self._write_line = write_line
        self._written_lines: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        # A failed activity is either retried or fails the crawl, which then reports the error.
        if record.name.startswith(("temporalio.activity", "temporalio.worker._activity")):
            return
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        line = " ".join(f"Warning: {record.getMessage()}{cause}".split())[:_MAX_WARNING_LENGTH]
        if line not in self._written_lines and len(self._written_lines) < _MAX_WARNINGS:
            self._written_lines.add(line)
            self._write_line(line)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: getattr(record, name) for name in _TEMPORAL_CONTEXT_ATTRIBUTES if hasattr(record, name)},
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)
