"""Explains what happened to one URL, and writes the HTML report of a crawl."""

from trailhound.report.html_report import write_report
from trailhound.report.url_explanation import Explanation, explain

__all__ = ["Explanation", "explain", "write_report"]
