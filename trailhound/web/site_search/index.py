"""An inverted index of a site's documents, and their ranking for a query."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, pairwise

from msgspec import Struct

_WORD = re.compile(r"\w+")
_UNSPACED_SCRIPT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]+")
_STEM_LENGTH = 6
_MIN_STEM_LENGTH = 3
_TITLE_WEIGHT = 0.6


class IndexedDocument(Struct, frozen=True):
    """A page in a search index."""

    href: str
    """Relative to the index's `base_href`."""
    title: str


class SiteSearchIndex(Struct):
    """Documents, and for each stem the indexes of the documents that contain it."""

    documents: list[IndexedDocument]
    text_postings: Mapping[str, list[int]]
    title_postings: Mapping[str, list[int]]
    base_href: str = "."
    """The site's root, relative to the URL of the index file."""

    def rank_documents(self, word_weights: Mapping[str, float]) -> list[tuple[IndexedDocument, float]]:
        """Return the documents that contain a query word, best first, each with its score.

        Indexes record no term frequencies. So a match scores the improbability that a document with that
        many distinct terms contains the word by chance, which keeps long documents from matching everything.
        """
        scores: defaultdict[int, float] = defaultdict(float)
        for postings, field_weight in ((self.text_postings, 1.0), (self.title_postings, _TITLE_WEIGHT)):
            lengths = Counter(chain.from_iterable(postings.values()))
            total_length = lengths.total()
            stem_weights = {self._find_stem(word): weight for word, weight in word_weights.items()}
            for stem, weight in stem_weights.items():
                matches = postings.get(stem, [])
                for index in matches:
                    probability = -math.expm1(-lengths[index] * len(matches) / total_length)
                    scores[index] -= field_weight * weight * math.log(probability)
        ranked = sorted(scores.items(), key=lambda item: -item[1])
        return [(self.documents[index], score) for index, score in ranked if 0 <= index < len(self.documents)]

    def _find_stem(self, word: str) -> str:
        """Return the longest term that is a prefix of `word`, or else `word`.

        That finds the stem without knowing the index's language or stemmer. Snowball turns a final y into i.
        """
        min_length = max(_MIN_STEM_LENGTH, min(len(word) // 2, _STEM_LENGTH))
        prefixes = (word[:length] for length in range(len(word), min_length - 1, -1))
        stems = chain.from_iterable((prefix, re.sub("y$", "i", prefix)) for prefix in prefixes)
        return next(
            (stem for stem in stems if stem in self.text_postings or stem in self.title_postings), word
        )


def split_words(text: str) -> list[str]:
    """Return the lowercase words of `text`. Chinese and Japanese text gives its character bigrams."""
    bigrams = [first + second for run in _UNSPACED_SCRIPT.findall(text) for first, second in pairwise(run)]
    return _WORD.findall(_UNSPACED_SCRIPT.sub(" ", text.lower())) + bigrams


def truncate_word(word: str) -> str:
    """Return a stem of `word` that needs no knowledge of its language."""
    return word[:_STEM_LENGTH].removesuffix("s")


def build_postings(texts: Iterable[str]) -> dict[str, list[int]]:
    """Return, for each word truncated to a stem, the indexes of the `texts` that contain it."""
    postings: defaultdict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(texts):
        for stem in {truncate_word(word) for word in set(split_words(text))}:
            postings[stem].append(index)
    return postings
