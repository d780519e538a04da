"""Parses a seed list: one URL per line, or CSV with a header row."""

import csv
import re
from collections.abc import Callable, Iterator

from pydantic import ValidationError

from trailhound.errors import InputError
from trailhound.spec.base import format_validation_error
from trailhound.spec.crawl import Seed

NOT_UTF8_MESSAGE = "is not UTF-8 text; save the file as UTF-8 (a spreadsheet as 'CSV UTF-8')"
_DELIMITERS = "\t;,|"
_PADDING = f'{_DELIMITERS}" \u00a0'
_URL_HEADING = re.compile(r"\b(url|uri|link|web ?site|home ?page|domain|site|seed|address)s?\b")
_URL_LIKE = re.compile(r"\S*://.*|(localhost|\d+(\.\d+){3}|[^\s@]+\.[^\W\d_]{2,})([:/?#]\S*)?")
_URL_FRAGMENT = re.compile(r"://|[^\W_]\.[^\W\d_]{2}|\d(\.\d{1,3}){3}|^localhost|[a-z\]]:\d{2,5}(/|$)")
_EMAIL_ADDRESS = re.compile(r"(mailto:)?[^\s@/:]+@[^\s@/]+")
_DECIMAL_COMMA_NUMBER = re.compile(r"-?\d+,(?!\d{3}$)\d+")
"""Three digits after the comma are ambiguous, and stay an error."""
_MAX_QUOTED_ROW_CHARS = 80
_COMMENT = re.compile(r"(^|\s)#.*")
_EXTRA_CONTENT = re.compile(r"""\s|^(\w+://)?[^/?]*[,;|"']|^[^?]*[,;|]https?://""")
_ADD_HEADER_HINT = "give one URL a line, or name the columns in a first line such as url,tag,priority"

_SeedRow = tuple[int, dict[str, str]]
"""A 1-based line number, and the `Seed` fields on that line."""


def parse_seed_list(text: str, warn: Callable[[str], None]) -> list[Seed]:
    """Parse `text`, detecting its header and delimiter. Raises InputError with the line number.

    Below a header, a row without a URL, such as a totals row, is skipped and passed to `warn`. A cell that
    looks like a mistyped URL is an error.
    """
    lines = text.split("\n")
    header_index = _find_header_index(lines)
    if header_index is None:
        rows = list(_iter_single_column_rows(lines, start_index=0))
        _reject_unnamed_columns(rows)
    else:
        if delimiter := _detect_delimiter(lines[header_index]):
            all_rows = _iter_table_rows(lines, header_index, delimiter)
        else:
            all_rows = _iter_single_column_rows(lines, header_index + 1)
        rows = []
        for line_number, fields in all_rows:
            if _may_contain_url(fields.get("url", "")):
                rows.append((line_number, fields))
            else:
                content = lines[line_number - 1].strip(_PADDING)[:_MAX_QUOTED_ROW_CHARS]
                warn(f"line {line_number} has no URL and was skipped: {content!r}")
    if not rows:
        raise InputError("the file contains no URL")
    return [_parse_seed_row(*row) for row in rows]


def has_url_cell(text: str) -> bool:
    """Return whether any cell of the tab-separated `text` looks like a URL."""
    return any(_URL_LIKE.fullmatch(cell) for cell in re.split(r"[\t\n]", text))


def _may_contain_url(text: str) -> bool:
    """Return whether `text` has a scheme, a host name or an IP address, apart from email addresses."""
    return bool(_URL_FRAGMENT.search(text)) and not _EMAIL_ADDRESS.fullmatch(text)


def _find_header_index(lines: list[str]) -> int | None:
    """Return the index of the header line, or None. It precedes the first URL and may follow a title."""
    preamble = []
    for index, line in enumerate(lines):
        if _is_comment(line) or not line.strip(_PADDING):
            continue
        cells = re.split(f"[{_DELIMITERS}]", _COMMENT.sub("", line) or line)
        if any(_URL_LIKE.fullmatch(cell.strip(_PADDING)) for cell in cells):
            break
        preamble.append(index)
    # A single cell with `.` or `/` may be a mistyped URL, which must not be skipped as a header.
    candidates = [
        index for index in preamble if _detect_delimiter(lines[index]) or not re.search("[./]", lines[index])
    ]
    url_headers = [index for index in candidates if _URL_HEADING.search(_normalize_heading(lines[index]))]
    if url_headers:
        return _select_widest_line(lines, url_headers)
    if preamble and _detect_delimiter(lines[preamble[-1]]):
        return _select_widest_line(lines, preamble)
    return preamble[0] if len(preamble) == 1 and candidates else None


def _select_widest_line(lines: list[str], indexes: list[int]) -> int:
    """Return the first of `indexes` with the most cells, or the last one if none has a delimiter.

    A title above the header has fewer cells, and a row without a URL below it has no more.
    """
    delimiter = next(filter(None, (_detect_delimiter(lines[index]) for index in reversed(indexes))), None)
    if delimiter is None:
        return indexes[-1]

    def count_cells(index: int) -> int:
        cells = re.sub(r'"[^"]+"', "text", lines[index]).split(delimiter)
        return len([cell for cell in cells if cell.strip(_PADDING)])

    return max((index for index in indexes if delimiter in lines[index]), key=count_cells)


def _is_comment(line: str) -> bool:
    """Return whether `line` is a comment. A cell with only `#` is the heading of a row number column."""
    return bool(re.match(r"\s*#(?![,;]|\t.*\t)", line))


def _detect_delimiter(header_line: str) -> str | None:
    """Return the most frequent delimiter outside quotes in `header_line`, or None if it has none."""
    unquoted = re.sub(r'"[^"]*"', "", header_line)
    most_frequent = max(_DELIMITERS, key=unquoted.count)
    return most_frequent if most_frequent in unquoted else None


def _normalize_heading(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", heading.lower()))


def _iter_single_column_rows(lines: list[str], start_index: int) -> Iterator[_SeedRow]:
    for line_number, line in enumerate(lines[start_index:], start_index + 1):
        if url := _COMMENT.sub("", line).strip().strip(_PADDING):
            yield line_number, {"url": url}


def _reject_unnamed_columns(rows: list[_SeedRow]) -> None:
    """Raise InputError if every row has a delimiter. A URL may contain one, but rarely all of them do."""
    if len(rows) > 1 and all(re.match(r"[^?]*[,;|]", fields["url"]) for _, fields in rows):
        raise InputError(
            f"line {rows[0][0]}: every line seems to have several columns; {_ADD_HEADER_HINT} "
            "(just url, if each line is one URL)"
        )


def _iter_table_rows(lines: list[str], header_index: int, delimiter: str) -> Iterator[_SeedRow]:
    (_, headings), *rows = _iter_csv_rows(lines, header_index, delimiter)
    if not rows:
        return
    first_url_row = next((cells for _, cells in rows if any(map(_URL_LIKE.fullmatch, cells))), [])
    column_indexes = _find_column_indexes(
        [_normalize_heading(heading) for heading in headings], first_url_row, header_index + 1
    )
    for line_number, cells in rows:
        if cells == headings:
            continue
        if any(cells[len(headings) :]) and any(map(_may_contain_url, cells)):
            raise InputError(
                f"line {line_number}: the row has more columns than the header; put the URL in quotes"
            )
        fields = {
            key: cells[index] for key, index in column_indexes.items() if index < len(cells) and cells[index]
        }
        yield line_number, fields


def _iter_csv_rows(lines: list[str], header_index: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and cells of each non-empty CSV row, starting with the header."""
    csv_lines = ("" if _is_comment(line) else f"{line.strip(' ')}\n" for line in lines[header_index:])
    reader = csv.reader(csv_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = header_index + 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line_number, cells
            line_number = header_index + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line_number}: check the quotation marks ({error})") from None


def _find_column_indexes(names: list[str], first_row: list[str], line_number: int) -> dict[str, int]:
    """Return the column index of each `Seed` field. The URL column is found by heading or by content."""
    with_url_value = {index for index, cell in enumerate(first_row) if _URL_LIKE.fullmatch(cell)}
    with_url_heading = {index for index, name in enumerate(names) if _URL_HEADING.search(name)}
    with_exact_heading = {index for index, name in enumerate(names) if name == "url"}
    url_indexes = (
        with_exact_heading or with_url_heading & with_url_value or with_url_heading or with_url_value
    )
    if len(url_indexes) != 1 or names.count("tag") > 1 or names.count("priority") > 1:
        raise InputError(
            f"line {line_number}: name exactly one column url, and at most one each tag and priority"
        )
    return {"url": url_indexes.pop()} | {key: names.index(key) for key in ("tag", "priority") if key in names}


def _parse_seed_row(line_number: int, fields: dict[str, str]) -> Seed:
    if any("\ufffd" in value for value in fields.values()):
        raise InputError(f"line {line_number} {NOT_UTF8_MESSAGE}")
    if _DECIMAL_COMMA_NUMBER.fullmatch(priority := fields.get("priority", "")):
        fields = {**fields, "priority": priority.replace(",", ".")}
    try:
        seed = Seed.model_validate(fields)
    except ValidationError as error:
        raise InputError(
            f"line {line_number}: {format_validation_error(error).removeprefix('url: ')}"
        ) from None
    if _EXTRA_CONTENT.search(fields["url"]):
        raise InputError(
            f"line {line_number}: {fields['url'][:200]!r} is more than a URL; {_ADD_HEADER_HINT}, "
            "and write a space in a URL as %20"
        )
    return seed
