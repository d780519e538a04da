"""Labels a page's segments by aligning them with its gold text."""

import re
from collections import Counter

import numpy as np

_SHINGLE_SIZE = 3
_MIN_LONG_WORD_COUNT = 6
_CONTEXT_KERNEL = np.array([1, 1, 2, 3, 5, 0, 5, 3, 2, 1, 1])


def split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def list_shingles(words: list[str], size: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[offset:] for offset in range(size)), strict=False))


def label_segments(texts: list[str], gold_text: str) -> np.ndarray:
    """Return the share of each of `texts` that is in `gold_text`, from 0 to 1.

    Each part of `gold_text` is used once. Of equal texts, the one with matching neighbours gets it.
    """
    gold_words = split_words(gold_text)
    gold_lines = {tuple(split_words(line)) for line in gold_text.splitlines()}
    gold_string = f" {' '.join(gold_words)} "
    segment_words = [split_words(text) for text in texts]
    coverage = _measure_coverage(segment_words, gold_words)
    padding = len(_CONTEXT_KERNEL) // 2
    support = np.convolve(np.pad(coverage, padding), _CONTEXT_KERNEL, "valid") / _CONTEXT_KERNEL.sum()
    unused_words, unused_shingles = Counter(gold_words), Counter(list_shingles(gold_words, _SHINGLE_SIZE))
    labels = np.zeros(len(texts))
    order = sorted(
        range(len(texts)),
        key=lambda index: (
            len(segment_words[index]) < _MIN_LONG_WORD_COUNT,
            -support[index] - coverage[index],
        ),
    )
    for index in order:
        words = segment_words[index]
        shingles = Counter(list_shingles(words, _SHINGLE_SIZE))
        if not words:
            labels[index] = support[index] > 0.5
        elif len(words) >= _MIN_LONG_WORD_COUNT:
            share = (shingles & unused_shingles).total() / shingles.total()
            labels[index] = np.clip((share - 0.2) / 0.6, 0, 1)
        elif f" {' '.join(words)} " in gold_string and Counter(words) <= unused_words:
            labels[index] = coverage[index] > 0.5 or tuple(words) in gold_lines or support[index] > 0.5
        if labels[index] > 0.5:
            unused_words.subtract(word for word in words if unused_words[word] > 0)
            unused_shingles.subtract(shingles & unused_shingles)
    return labels


def _measure_coverage(segment_words: list[list[str]], gold_words: list[str]) -> np.ndarray:
    """Return the share of each segment's words that are in a 4-word shingle of both the page and the gold."""
    page_words = [word for words in segment_words for word in words]
    gold_shingles = set(list_shingles(gold_words, 4))
    is_covered = np.zeros(len(page_words))
    for index, shingle in enumerate(list_shingles(page_words, 4)):
        if shingle in gold_shingles:
            is_covered[index : index + 4] = 1
    word_counts = np.array([len(words) for words in segment_words])
    sums = np.concatenate([[0], is_covered.cumsum()])
    return (sums[word_counts.cumsum()] - sums[word_counts.cumsum() - word_counts]) / np.maximum(
        word_counts, 1
    )
