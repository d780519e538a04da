"""Stores each page's links as hashes, and finds the pages that the seeds still lead to.

A hash collision can only make a page look linked, so it never causes a removal.
"""

import struct
from collections.abc import Iterable, Mapping
from zlib import crc32


def hash_url(url: str) -> int:
    return crc32(url.encode(errors="replace"))


def encode_links(urls: Iterable[str]) -> bytes:
    """Return the hashes of `urls`, four bytes each. The store contains them, so the format is fixed."""
    return encode_hashes([crc32(url.encode(errors="replace")) for url in urls])


def encode_hashes(hashes: list[int]) -> bytes:
    return struct.pack(f"<{len(hashes)}I", *hashes)


def decode_links(links: bytes | None) -> set[int]:
    return set(struct.unpack(f"<{len(links) // 4}I", links)) if links else set()


def merge_links(first: bytes | None, second: bytes | None) -> bytes:
    return encode_hashes(sorted(decode_links(first) | decode_links(second)))


def find_reachable_urls(links_by_url: Mapping[str, bytes | None], root_urls: Iterable[str]) -> set[str]:
    """Return the keys of `links_by_url` that are among `root_urls`, or that a path from those leads to."""
    unvisited: dict[int, list[str]] = {}
    for url in links_by_url:
        unvisited.setdefault(hash_url(url), []).append(url)
    reachable, stack = set(), list(map(hash_url, root_urls))
    while stack:
        for url in unvisited.pop(stack.pop(), ()):
            reachable.add(url)
            stack += unvisited.keys() & decode_links(links_by_url[url])
    return reachable
