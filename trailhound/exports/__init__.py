"""Writes a crawl's records to a file in the format that its extension names, or to a directory."""

from trailhound.exports.directory import export_directory
from trailhound.exports.formats import check_export_path, export_records, is_directory_path
from trailhound.exports.json_files import write_jsonl

__all__ = ["check_export_path", "export_directory", "export_records", "is_directory_path", "write_jsonl"]
