"""Selects the sentences of a long passage that are embedded in its place."""

from collections.abc import Iterator

import numpy as np

from trailhound.models.local.passages import SENTENCE_END, Passage
from trailhound.models.local.query import QueryEmbedding

# Lengths are in characters.
_TARGET_LENGTH = 260
_MAX_WHOLE_BODY_LENGTH = 325
_MAX_LENGTH = 450


def select_excerpt(query: QueryEmbedding, passage: Passage) -> Passage:
    """Return `passage` with its body reduced to the consecutive sentences that match the query's tokens best.

    The encoder's cost is proportional to a text's length, and an excerpt ranks as well as the whole passage.
    """
    if len(passage.body) <= _MAX_WHOLE_BODY_LENGTH:
        return passage
    sentences = [sentence for sentence in SENTENCE_END.split(passage.body) if sentence.strip()]
    token_matches = query.match_tokens(sentences)

    def rank_window(window: slice) -> tuple[float, int]:
        similarity = np.vecdot(token_matches[window].max(axis=0), query.token_weights)
        return float(similarity), sum(map(len, sentences[window]))

    best_window = max(_iter_windows(sentences), key=rank_window)
    return Passage(passage.heading, " ".join(sentences[best_window])[:_MAX_LENGTH])


def _iter_windows(sentences: list[str]) -> Iterator[slice]:
    """Yield, from each sentence on, as many sentences as fit in _TARGET_LENGTH, and at least one."""
    for start in range(len(sentences)):
        end = start + 1
        while end < len(sentences) and sum(map(len, sentences[start : end + 1])) <= _TARGET_LENGTH:
            end += 1
        yield slice(start, end)
