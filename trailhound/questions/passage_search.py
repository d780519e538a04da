"""Finds the best passages of a crawl: the prefilter, then the encoder, then the crawl's passage ranker."""

from collections import Counter, defaultdict
from functools import cache
from itertools import islice
from typing import NamedTuple

from trailhound.models.local.model import LocalModel
from trailhound.objectives.record_rules import get_score_floor
from trailhound.questions.search_index import SearchIndex
from trailhound.questions.types import SearchResult
from trailhound.records.types import ExtractedRecord
from trailhound.spec import Objective

DEFAULT_RANKED_PAGES = 5
_CANDIDATES_PER_RANKED_PAGE = 8
_MAX_CANDIDATES_PER_PAGE = 5


class _CandidatePassage(NamedTuple):
    page_index: int
    passage_index: int
    text: str


class PassageSearch:
    """The search of an updated index for one objective."""

    def __init__(self, index: SearchIndex, model: LocalModel, objective: Objective) -> None:
        self._index = index
        self._model = model
        self._objective = objective
        self._load_content = cache(index.load_content)
        query = " ".join([objective.goal, *(objective.fields or {}).values()])
        self._passage_order = index.order_passages(query)

    def order_pages(self) -> list[int]:
        """Return the index of every page, most promising first."""
        best_pages = (candidate.page_index for _, candidate in self._score_candidates(DEFAULT_RANKED_PAGES))
        other_pages = (page_index for page_index, _ in self._passage_order)
        return list(dict.fromkeys([*best_pages, *other_pages, *range(len(self._index.pages))]))

    def rank_passages(self, page_count: int) -> SearchResult:
        """Return the distinct passages of the best `page_count` pages, best first."""
        scored_candidates = self._score_candidates(page_count)
        indexes_by_page = defaultdict[int, list[int]](list)
        for rank, (_, candidate) in enumerate(scored_candidates):
            indexes = indexes_by_page[candidate.page_index]
            if not indexes or rank < page_count:
                indexes.append(candidate.passage_index)
        floor = get_score_floor([score for score, _ in scored_candidates])
        results: list[tuple[int, ExtractedRecord]] = []
        for page_index, passage_indexes in islice(indexes_by_page.items(), page_count):
            page = self._load_content(page_index).build_excerpt(
                self._index.pages[page_index].url, passage_indexes
            )
            passages = self._model.rank_passages(self._objective, page, floor)
            results += [(page_index, passage) for passage in passages]
        results.sort(key=lambda result: -(result[1].score or 0))
        results_by_text: dict[str, tuple[int, ExtractedRecord]] = {}
        for page_index, passage in results:
            results_by_text.setdefault(passage.data, (page_index, passage))
        return SearchResult(list(results_by_text.values()), read_count=min(page_count, len(indexes_by_page)))

    def _score_candidates(self, page_count: int) -> list[tuple[float, _CandidatePassage]]:
        """Return enough candidates for `page_count` pages with the encoder's scores, best first."""
        candidates = self._select_candidates(
            max(page_count, DEFAULT_RANKED_PAGES) * _CANDIDATES_PER_RANKED_PAGE
        )
        scores = self._model.score_texts(self._objective, [candidate.text for candidate in candidates])
        return sorted(zip(scores, candidates, strict=True), key=lambda pair: -pair[0])

    def _select_candidates(self, count: int) -> list[_CandidatePassage]:
        """Return the prefilter's best `count` distinct passages, with a limit for each page."""
        candidates: dict[str, _CandidatePassage] = {}
        counts_by_page = Counter[int]()
        for page_index, passage_index in self._passage_order:
            if len(candidates) == count:
                break
            if counts_by_page[page_index] < _MAX_CANDIDATES_PER_PAGE:
                _, text = self._load_content(page_index).passages[passage_index]
                if text not in candidates:
                    candidates[text] = _CandidatePassage(page_index, passage_index, text)
                    counts_by_page[page_index] += 1
        return list(candidates.values())
