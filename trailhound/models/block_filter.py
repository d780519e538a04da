"""Selects the blocks of a long page that are sent to a paid model."""

from collections import Counter
from collections.abc import Callable, Sequence

from trailhound.extraction.replay.fingerprints import mask_numbers
from trailhound.records.types import ExtractionResult
from trailhound.web.html.types import Block

_MIN_PAGE_LENGTH = 12_000
_MIN_PROSE_LENGTH = 300
_MIN_SAVED_LENGTH = 3000
_ALWAYS_KEPT_COUNT = 12
_MIN_RELATED_SCORE = 45
"""Unrelated prose scores up to about 42, and prose on the subject 50."""
_MIN_REPEAT_COUNT = 3
_MAX_SCORED_BLOCKS = 300
_QUOTE_PREFIX_LENGTH = 60


def select_relevant_blocks(
    blocks: Sequence[Block], score_texts: Callable[[Sequence[str]], list[float] | None], *, is_text: bool
) -> list[Block] | None:
    """Return `blocks` without the long prose and code that `score_texts` finds unrelated to the goal.

    Returns None if the whole page should be sent.
    """
    if _sum_lengths(blocks) < _MIN_PAGE_LENGTH:
        return None
    indexes = [index for index, block in enumerate(blocks) if _is_prose(block)]
    indexes = (indexes if is_text else _drop_possible_rows(blocks, indexes))[:_MAX_SCORED_BLOCKS]
    if _sum_lengths([blocks[index] for index in indexes[_ALWAYS_KEPT_COUNT:]]) < _MIN_SAVED_LENGTH:
        return None
    scores = score_texts([" ".join([*blocks[index].headings[-1:], blocks[index].text]) for index in indexes])
    if scores is None:
        return None
    ranked = sorted(zip(scores, indexes, strict=True), reverse=True)
    unrelated = {index for score, index in ranked[_ALWAYS_KEPT_COUNT:] if score < _MIN_RELATED_SCORE}
    return [block for index, block in enumerate(blocks) if index not in unrelated] if unrelated else None


def has_quote_from_prose(result: ExtractionResult, blocks: Sequence[Block]) -> bool:
    """Return whether any record of `result` quotes one of the long prose `blocks`."""
    prose = "\n".join(" ".join(block.text.split()) for block in blocks if _is_prose(block))
    lines = (line for record in result.records for line in record.quote.split("\n"))
    return any(len(line) >= _QUOTE_PREFIX_LENGTH and line[:_QUOTE_PREFIX_LENGTH] in prose for line in lines)


def _is_prose(block: Block) -> bool:
    return block.kind in ("paragraph", "code") and len(block.text) > _MIN_PROSE_LENGTH


def _drop_possible_rows(blocks: Sequence[Block], indexes: list[int]) -> list[int]:
    """Return `indexes` without blocks that follow a heading, or start or end as other blocks do."""
    affixes = {index: _get_prefix_and_suffix(blocks[index].text) for index in indexes}
    counts = Counter(affix for pair in affixes.values() for affix in pair)
    return [
        index
        for index in indexes
        if index
        and blocks[index - 1].kind != "heading"
        and all(counts[affix] < _MIN_REPEAT_COUNT for affix in affixes[index])
    ]


def _get_prefix_and_suffix(text: str) -> tuple[str, str]:
    words = mask_numbers(text).split()
    return "^" + " ".join(words[:3]), " ".join(words[-2:]) + "$"


def _sum_lengths(blocks: Sequence[Block]) -> int:
    return sum(len(block.text) for block in blocks)
