"""Moves the badge above a card's heading below it, so that it is not read as part of the previous card."""

from trailhound.web.html.elements import HEADING_TAGS, Element, contains_element
from trailhound.web.html.segments import TextSegment

_MAX_BADGE_COUNT = 4
_MAX_BADGE_LENGTH = 80
_MAX_CARD_DEPTH = 4


def move_badges_below_headings(segments: list[TextSegment]) -> list[TextSegment]:
    """Return `segments` with each card's heading before the short texts and images that precede it."""
    ordered = segments.copy()
    for index, segment in enumerate(segments):
        if segment.context.level > 1 and (badge_count := _count_badges(segments, index)):
            ordered[index - badge_count : index + 1] = [segment, *segments[index - badge_count : index]]
    return ordered


def _count_badges(segments: list[TextSegment], heading_index: int) -> int:
    """Return how many segments before the heading at `heading_index` are in its card, if all are short."""
    heading = segments[heading_index]
    badge_count = 0
    card: Element | None = heading.element
    for _ in range(_MAX_CARD_DEPTH):
        card = None if card is None else card.getparent()
        if card is None or card.tag in ("body", "main", "tr"):
            break
        count = badge_count
        while count < heading_index and contains_element(card, segments[heading_index - count - 1].element):
            count += 1
            if count > _MAX_BADGE_COUNT or not _is_badge(segments[heading_index - count]):
                return badge_count
        if count > badge_count:
            peers = card.iter(*HEADING_TAGS[: heading.context.level])
            if any(peer is not heading.element for peer in peers):
                break
            badge_count = count
    return badge_count


def _is_badge(segment: TextSegment) -> bool:
    context = segment.context
    return (
        len(segment.text) <= _MAX_BADGE_LENGTH
        and context.kind in ("paragraph", "item")
        and context.cell is None
    )
