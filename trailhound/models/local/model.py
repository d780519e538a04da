"""The local model's interface to the rest of the crawler."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from trailhound.models.local import link_rater, passage_ranker, search_words
from trailhound.models.local.embedder import TextEmbedder
from trailhound.models.local.link_features import LinkInput
from trailhound.models.local.query import QueryEmbedding
from trailhound.models.local.records.concepts import ConceptSpace
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.spec.objective import Objective

if TYPE_CHECKING:
    from trailhound.models.local.records.extractor import FieldExtractor
    from trailhound.web.html.page import Page


class LocalModel:
    """Rates links, ranks passages and extracts records. Its only state is caches, so it is thread-safe."""

    def __init__(self, model_directory: Path) -> None:
        self._model_directory = model_directory
        self._embedder = TextEmbedder(model_directory)
        create_query = functools.partial(QueryEmbedding, self._embedder)
        self._get_cached_query = functools.lru_cache(maxsize=64)(create_query)
        self._get_cached_extractor = functools.lru_cache(maxsize=64)(self._create_extractor)

    @property
    def embedder(self) -> TextEmbedder:
        """The tokenizer and the encoder, which the search index of stored pages shares."""
        return self._embedder

    def rate_links(self, objective: Objective, inputs: Sequence[LinkInput]) -> list[float]:
        """Return a rating from 0 to 100 for each link. 50 or more is relevant; 0 is an unsupported file."""
        if not inputs:
            return []
        # Records come from many similar pages, whereas a text objective needs only one of them.
        return link_rater.rate_links(self._embed_objective(objective), inputs, diversify=objective.is_text)

    def rank_passages(
        self, objective: Objective, page: Page, score_floor: float = 0
    ) -> list[ExtractedRecord]:
        """Return the best few passages of `page`, best first.

        Fewer passages are scored if the first ones score well below `score_floor`.
        """
        return passage_ranker.rank_passages(self._embed_objective(objective), page, score_floor)

    def weigh_search_words(self, objective: Objective) -> dict[str, float]:
        """Return the words to look up in a site's search index, with their weights."""
        return search_words.weigh_search_words(self._embed_objective(objective), objective)

    def build_search_queries(self, objective: Objective) -> list[str]:
        """Return the queries to send to a site's search form."""
        return search_words.build_search_queries(self._embed_objective(objective), objective)

    def score_texts(self, objective: Objective, texts: Sequence[str]) -> list[float]:
        """Return a score from 0 to 100 for each text, on the same scale as passages."""
        return passage_ranker.score_texts(self._embed_objective(objective), texts) if texts else []

    def extract_records(self, objective: Objective, page: Page) -> ExtractionResult:
        """Return the records of `page` for an objective that has `fields` or a `schema`."""
        extractor = self._get_extractor(objective)
        if page.json:
            from trailhound.models.local.json_fields import extract_json_records  # Few crawls need it.

            return extract_json_records(extractor.query, page, page.json.data)
        return extractor(page)

    def attach_origins(
        self, objective: Objective, page: Page, records: Sequence[ExtractedRecord]
    ) -> list[ExtractedRecord]:
        """Return the typed `records` of `page` with what tells equal ones apart, unless there is a `key`."""
        return (
            list(records)
            if objective.key or page.json
            else self._get_extractor(objective).attach_origins(page, records)
        )

    def allows_replay(self, objective: Objective) -> bool:
        """Return False for plans, which selectors cannot tell from support tiers with the same markup."""
        return self._get_extractor(objective).query.record_type != "plan"

    def _get_extractor(self, objective: Objective) -> FieldExtractor:
        definition = objective.model_dump_json(include={"goal", "fields", "record_schema"}, by_alias=True)
        return self._get_cached_extractor(definition)

    @functools.cached_property
    def _concept_space(self) -> ConceptSpace:
        return ConceptSpace(self._embedder, self._model_directory)

    def _create_extractor(self, definition: str) -> FieldExtractor:
        from trailhound.models.local.records.extractor import (
            FieldExtractor,
        )  # Text objectives do not need it.

        return FieldExtractor(self._concept_space, Objective.model_validate_json(definition))

    def _embed_objective(self, objective: Objective) -> QueryEmbedding:
        return self._get_cached_query(objective.goal, objective.relevant, objective.done_when)
