"""Groups normalized URLs by their structure, for trap detection.

Prefixes, patterns and areas are keys in the trap layer's checkpointed state, so their formats must not
change.
"""

import re
from collections import Counter

_MAX_LITERAL_SEGMENTS = 3
"""The number of leading path segments that can appear unmasked in a pattern."""
_NUMERIC_SEGMENT = re.compile(r"[\d._-]+")
_VARIABLE_SEGMENT_CHARACTER = re.compile(r"[\d=,;]")
# On a site that one script serves, these parameters select the page template, as a path would.
_ROUTE_PARAMETER = re.compile(
    r"(action|act|do|task|view|page|module|mod|route|controller|option|type)=[a-z_/.-]+", re.I
)
_ID_PARAMETER = re.compile(r"(?:^|&)[^=&]*id=", re.I)
_FIRST_SEGMENT = re.compile(r"/[^/?]*")
_PAGE_NUMBER = re.compile(
    r"(?:[?&](?:p|pn|pg|seite|pagina|\w*page[\w-]*)=|/(?:page|seite|pagina)[/_-]?)(\d{1,9})(?=$|[&/.?])", re.I
)
_PAGE_OFFSET = re.compile(r"[?&](?:offset|start|skip|from|limitstart|startindex)=(\d{1,7})(?=$|&)", re.I)


def get_path_rejection_reason(url: str, max_path_depth: int | None, max_repeats: int | None) -> str | None:
    """Return the rejection reason if the path has too many segments or repeats one too often, else None."""
    segments = [segment for segment in url.partition("?")[0].split("/")[3:] if segment]
    if max_path_depth is not None and len(segments) > max_path_depth:
        return "trap_path_depth"
    if max_repeats is None or len(segments) <= max_repeats:
        return None
    return "trap_repeated_segment" if max(Counter(segments).values()) > max_repeats else None


def get_url_prefix(url: str, segment_count: int) -> str:
    """Return the host and the first `segment_count` path segments of `url`."""
    return "/".join(url.partition("?")[0].split("/")[2 : 3 + segment_count])


def get_url_pattern(url: str) -> str:
    """Return what the URLs of one page template share: the host, the masked path and the masked query.

    For example, `https://a.example/events/2024/05` has the pattern `a.example/events/0/0`.
    """
    base_url, _, query = url.partition("?")
    _, _, host, *segments = base_url.removesuffix("/").split("/")
    masked_segments = [_mask_if_variable(segment) for segment in segments[:_MAX_LITERAL_SEGMENTS]]
    if len(segments) > _MAX_LITERAL_SEGMENTS:
        masked_segments.append(_mask_segment(segments[-1]))
    elif len(segments) > 1 and not query:
        masked_segments[-1] = _mask_segment(segments[-1])
    path = "/".join([host, *masked_segments])
    return f"{path}?{_mask_query(query)}" if query else path


def get_url_area(url: str) -> str:
    """Return the area of `url`: all of its host's URLs with a query, or else its top-level directory.

    Facets and session ids produce many patterns, but those are usually in one area.
    """
    if "?" in url:
        return url.split("/", 3)[2] + "?"
    _, _, host, first_segment, *rest = url.split("/", 4)
    return f"{host}/{_mask_if_variable(first_segment) if rest else ''}"


def get_url_directory(url: str) -> str:
    """Return the host of `url` and its top-level directory, which is masked if it is variable."""
    return get_url_area(url.partition("?")[0])


def get_url_shape(url: str) -> str:
    """Return the pattern of `url` with its first segment masked, which sections of one template share."""
    return _FIRST_SEGMENT.sub("/*", get_url_pattern(url), count=1)


def find_page_number(url: str) -> re.Match[str] | None:
    """Return the match of a pagination parameter such as `?page=3` or `/page/3`. Group 1 is the number."""
    return _PAGE_NUMBER.search(url)


def find_page_offset(url: str) -> re.Match[str] | None:
    """Return the match of a pagination parameter such as `?offset=40`. Group 1 is the number."""
    return _PAGE_OFFSET.search(url)


def get_next_page_url(url: str) -> str | None:
    """Return `url` with its page number incremented, or None if it has none."""
    match = find_page_number(url)
    return match and f"{url[: match.start(1)]}{int(match[1]) + 1}{url[match.end(1) :]}"


def _mask_segment(segment: str) -> str:
    return "0" if _NUMERIC_SEGMENT.fullmatch(segment) else "*"


def _mask_if_variable(segment: str) -> str:
    return _mask_segment(segment) if _VARIABLE_SEGMENT_CHARACTER.search(segment) else segment


def _mask_query(query: str) -> str:
    """Return the route parameters of `query`, followed by the name of its one other parameter.

    Facets occur in any number and order, so several other parameters are reduced to whether one is an id.
    """
    parameters = query.split("&")
    routes = sorted(filter(_ROUTE_PARAMETER.fullmatch, parameters))
    if len(parameters) - len(routes) > 1:
        return "&".join([*routes, "id" if _ID_PARAMETER.search(query) else "", "*"])
    names = (parameter.rpartition("=")[0] for parameter in parameters if parameter not in routes)
    return "&".join([*routes, *names])
