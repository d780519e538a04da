"""Loads spec and seed files in UTF-8, UTF-16 or UTF-32, with any line endings."""

import json
import logging
import re
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trailhound.errors import InputError
from trailhound.spec.crawl import Seed
from trailhound.spec.seed_list import NOT_UTF8_MESSAGE, has_url_cell, parse_seed_list
from trailhound.spec.workbooks import WORKBOOK_SIGNATURES, convert_workbook

MAX_SPEC_BYTES = 16 * 2**20
MAX_SEEDS_BYTES = 128 * 2**20
_JSON_STRING_OR_BRACE = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]')
_logger = logging.getLogger("trailhound")


def load_spec_file(path: Path | str) -> dict[str, Any]:
    """Load a JSON, TOML or YAML file and return its document, without validating it as a spec."""
    with _translate_errors(str(path)):
        parse = _PARSERS.get(Path(path).suffix.lower())
        if parse is None:
            raise InputError(f"a spec file's name ends in one of {', '.join(_PARSERS)}")
        document = parse(_decode_text(_read_bytes(path, MAX_SPEC_BYTES), errors="strict"))
        if not isinstance(document, dict):
            raise InputError('the spec must be one object with keys such as "seeds"')
        return document


def load_seeds_file(path: Path | str, warn: Callable[[str], None] = _logger.warning) -> list[Seed]:
    """Load the seeds from a list of URLs, a CSV file or a workbook. The path `-` is standard input.

    `warn` receives a message for each row or sheet that is skipped.
    """
    name = "standard input" if str(path) == "-" else str(path)
    with _translate_errors(name):
        data = _read_bytes(path, MAX_SEEDS_BYTES)
        if not data.startswith(WORKBOOK_SIGNATURES):
            # An undecodable byte matters only in a seed's own cells, which parse_seed_list checks.
            text = _decode_text(data, errors="replace")
            return parse_seed_list(text, lambda message: warn(f"{name}: {message}"))
        sheets = convert_workbook(data)
    return _parse_first_sheet(name, sheets, warn)


def _parse_first_sheet(file_name: str, sheets: dict[str, str], warn: Callable[[str], None]) -> list[Seed]:
    """Return the seeds of the first of `sheets` that has a URL, and warn about later ones that have any."""
    sheet_names = [name for name, text in sheets.items() if has_url_cell(text)]
    if not sheet_names:
        raise InputError(f"{file_name}: the file contains no URL")
    location = f"{file_name}, sheet {sheet_names[0]!r}"
    with _translate_errors(location):
        seeds = parse_seed_list(sheets[sheet_names[0]], lambda message: warn(f"{location}: {message}"))
    for sheet_name in sheet_names[1:]:
        warn(f"{file_name}: sheet {sheet_name!r} was skipped; only the first sheet with URLs is read")
    return seeds


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    """Re-raise read and parse errors as InputError, prefixed with the file name `name`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{name}: the document is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def _read_bytes(path: Path | str, max_bytes: int) -> bytes:
    if str(path) == "-":
        data = sys.stdin.buffer.read(max_bytes + 1)
    else:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise InputError(f"the file is larger than the limit of {max_bytes // 2**20} MiB")
    return data


def _decode_text(data: bytes, errors: str) -> str:
    try:
        text = data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line_number} {NOT_UTF8_MESSAGE}") from None
    if not text.strip():
        raise InputError("the file is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _parse_json(text: str) -> Any:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}") from None
    _reject_duplicate_keys(text)
    return document


def _reject_duplicate_keys(valid_json: str) -> None:
    """Raise InputError for a duplicate key. `json` accepts them, and its hooks get no line number."""
    key_stack: list[set[str]] = []
    for token in _JSON_STRING_OR_BRACE.finditer(valid_json):
        if token[0] == "{":
            key_stack.append(set())
        elif token[0] == "}":
            key_stack.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in key_stack[-1]:
                line_number = valid_json.count("\n", 0, token.start()) + 1
                raise InputError(f"line {line_number}: the key {key[:100]!r} is given twice")
            key_stack[-1].add(key)


def _parse_toml(text: str) -> Any:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}") from None


def _parse_yaml(text: str) -> Any:
    from trailhound.spec.yaml_loader import parse_yaml

    return parse_yaml(text, max_size=MAX_SPEC_BYTES)


_PARSERS: dict[str, Callable[[str], Any]] = {
    ".json": _parse_json,
    ".toml": _parse_toml,
    ".yaml": _parse_yaml,
    ".yml": _parse_yaml,
}
