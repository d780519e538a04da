"""Scores the Markdown that a model gives, with the metrics of the two data sets."""

import re
from collections import Counter, defaultdict
from statistics import harmonic_mean, mean
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.main_content.corpus import GoldPage, parse_body
from benchmarks.main_content.labels import list_shingles, split_words
from trailhound.web.html.main_content.model import ContentModel

_LINK_TARGET = re.compile(r"\]\(<?https?://(?:\\.|[^()\s]|\([^()\s]*\))*\)")


class PageScore(NamedTuple):
    """The (precision, recall) of one page, by words and by 4-word shingles."""

    gold: GoldPage
    words: tuple[float, float]
    shingles: tuple[float, float]


def score_pages(model: ContentModel, gold_pages: list[GoldPage]) -> list[PageScore]:
    with patch("trailhound.web.html.main_content.model.load_model", return_value=model):
        return list(map(_score_page, gold_pages))


def print_scores(label: str, scores: list[PageScore]) -> None:
    """Print the figures for each data set and page type.

    Word F1 is the mean of the pages' F1. Shingle F1 is the F1 of the mean precision and recall.
    """
    groups = defaultdict(list)
    for score in scores:
        groups[score.gold.data_set, "all"].append(score)
        groups[score.gold.data_set, score.gold.page_type].append(score)
    print(f"{label:32}pages  word P     R    F1  shingle P     R    F1")
    for (data_set, page_type), group in sorted(groups.items()):
        if page_type != "all" and len(group) == len(groups[data_set, "all"]):
            continue
        words = [*map(mean, zip(*(score.words for score in group), strict=True))]
        words.append(mean(harmonic_mean(score.words) for score in group))
        shingles = [*map(mean, zip(*(score.shingles for score in group), strict=True))]
        shingles.append(harmonic_mean(shingles))
        figures = "      ".join(" ".join(f"{value:.3f}" for value in row) for row in (words, shingles))
        print(f"{data_set:16}{page_type:16}{len(group):5}   {figures}", flush=True)


def render_markdown(gold: GoldPage) -> str:
    """Return the Markdown of `gold` without link targets, or "" if the page is unreadable."""
    page = parse_body(gold.body)
    return _LINK_TARGET.sub("]", page.markdown).replace("\\_", "_") if page else ""


def _score_page(gold: GoldPage) -> PageScore:
    texts = gold.gold_text, render_markdown(gold)
    words = [Counter(split_words(text)) for text in texts]
    shingles = [Counter(list_shingles(re.findall(r"\w+", text), 4)) for text in texts]
    return PageScore(gold, _compare_counts(*words), _compare_counts(*shingles))


def _compare_counts[T](expected: Counter[T], actual: Counter[T]) -> tuple[float, float]:
    overlap_count = (expected & actual).total()
    return overlap_count / max(1, actual.total()), overlap_count / max(1, expected.total())
