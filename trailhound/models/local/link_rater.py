"""Rates links with the local model, by how directly they are likely to lead to the answer."""

from collections.abc import Sequence

import numpy as np

from trailhound.models.local.link_features import (
    LinkInput,
    build_link_label,
    is_index_page,
    is_page_source,
    is_translation,
    is_unsupported_file,
)
from trailhound.models.local.query import QueryEmbedding, compute_dot_products, convert_to_scores
from trailhound.models.local.transformer import FloatArray
from trailhound.web.site_search.endpoints import is_search_url

# A hub is a page that has little content of its own but links to many others.
_HUB_LABELS = (
    "Table of contents",
    "Index",
    "General index",
    "Documentation",
    "Site map",
    "List of all pages",
    "Alphabetical list of all documents",
    "Frequently asked questions (FAQ)",
    "Reference manual",
    "About us",
    "Help center",
)
# The model does not reliably match labels of one or two words across languages, or with a qualifier.
_HUB_LABEL_VARIANTS = (
    *("Keyword index", "A to Z index", "Title index", "Function index"),
    *("Plan du site", "Table des matières", "Inhaltsverzeichnis", "Stichwortverzeichnis", "Mapa del sitio"),
    *("Índice", "Mappa del sito", "Содержание", "Карта сайта", "目次", "サイトマップ", "目录", "목차"),
)
_HUB_SIMILARITY_RANGE = (0.78, 0.9)
"""Over this range of similarity to a hub label, a link goes from not being a hub to certainly being one."""
_REDUNDANCY_SIMILARITY_THRESHOLD = 0.8
_MAX_EMBEDDED_LABELS = 160
_MAX_EMBEDDED_URL_ONLY_LABELS = 32
_DEFAULT_SOURCE_SCORE = 55
_SEARCH_RATING = 85
"""A site is searched before any link is followed, except one that almost repeats the goal."""

# These are in units of cosine similarity, in which a good link exceeds a poor one by about 0.2.
_LEXICAL_WEIGHT = 0.55
_SEARCH_WEIGHT = 0.35
_HUB_BONUS = 0.24
_INDEX_PAGE_BONUS = 0.07
_SOURCE_SCORE_WEIGHT = 0.26
_REDUNDANCY_PENALTY = 0.04
_COPY_PENALTY = 0.4
_RELEVANCE_MARGIN = 0.125
"""A link that exceeds the query's baseline by this much is rated 50."""


def rate_links(query: QueryEmbedding, inputs: Sequence[LinkInput], *, diversify: bool) -> list[float]:
    """Return a rating from 1 to 99 for each of one or more links, or 0 for an unsupported file.

    Only the links with the best lexical and prior relevance are embedded. The others get the lower quartile
    of those links' semantic similarity. `diversify` penalizes links that resemble better ones.
    """
    labels = [build_link_label(link_input.link) for link_input in inputs]
    priors = np.array([_compute_prior(link_input) for link_input in inputs], np.float32)
    relevance = _compute_lexical_relevance(query, labels, inputs) + priors
    # A sitemap has thousands of URLs without link text, and embedding adds little to their words.
    has_link_text = any(link_input.link.text for link_input in inputs)
    max_embedded = _MAX_EMBEDDED_LABELS if has_link_text else _MAX_EMBEDDED_URL_ONLY_LABELS
    embedded_indexes, skipped_indexes = np.split(np.argsort(-relevance, kind="stable"), [max_embedded])
    vectors = query.embedder.embed_texts([labels[index] for index in embedded_indexes])
    similarities = np.vecdot(vectors, query.target_vector)
    relevance[embedded_indexes] += np.maximum(
        similarities, _compute_hub_relevance(query, vectors, similarities)
    )
    relevance[skipped_indexes] += np.quantile(similarities, 0.25)
    if diversify:
        redundancy = _compute_redundancy(vectors, relevance[embedded_indexes])
        relevance[embedded_indexes] -= _REDUNDANCY_PENALTY * redundancy
    scores = convert_to_scores(relevance, midpoint=query.label_baseline + _RELEVANCE_MARGIN)
    return [
        _override_rating(link_input.link.url, score) for link_input, score in zip(inputs, scores, strict=True)
    ]


def _override_rating(url: str, rating: float) -> float:
    """Return the fixed rating of a search request or an unsupported file, or else `rating`."""
    if is_search_url(url):
        return _SEARCH_RATING
    return 0 if is_unsupported_file(url) else rating


def _compute_lexical_relevance(
    query: QueryEmbedding, labels: list[str], inputs: Sequence[LinkInput]
) -> FloatArray:
    """Return how well the tokens of each link's label and heading match the query."""
    label_matches = query.match_tokens(labels)
    heading_matches = query.match_tokens([link_input.link.heading for link_input in inputs])
    coverage = np.vecdot(np.maximum(label_matches, heading_matches), query.token_weights)
    relevance: FloatArray = _LEXICAL_WEIGHT * coverage
    return relevance


def _compute_prior(link_input: LinkInput) -> float:
    """Return the relevance that a link gets from its source page, the site's search and its URL."""
    source_score = _DEFAULT_SOURCE_SCORE if link_input.source_score is None else link_input.source_score
    prior = _SOURCE_SCORE_WEIGHT * (source_score - _DEFAULT_SOURCE_SCORE) / 100
    prior += _SEARCH_WEIGHT * link_input.link.search_score
    if is_index_page(link_input.link.url):
        prior += _INDEX_PAGE_BONUS
    if is_translation(link_input.link.url, link_input.source_url) or is_page_source(link_input.link.url):
        prior -= _COPY_PENALTY
    return prior


def _compute_hub_relevance(
    query: QueryEmbedding, vectors: FloatArray, similarities: FloatArray
) -> FloatArray:
    """Move each of `similarities` toward the relevance of a hub, as far as its label resembles a hub's.

    For any goal, a hub ranks below a clearly relevant link and above an unrelated one.
    """
    hub_vectors = query.embedder.embed_texts(_HUB_LABELS + _HUB_LABEL_VARIANTS)
    hub_similarities = compute_dot_products(vectors, hub_vectors).max(axis=1)
    hub_confidence = np.interp(hub_similarities, _HUB_SIMILARITY_RANGE, (0, 1))
    hub_relevance = np.vecdot(hub_vectors[: len(_HUB_LABELS)], query.target_vector).mean() + _HUB_BONUS
    interpolated: FloatArray = similarities + hub_confidence * (hub_relevance - similarities)
    return interpolated


def _compute_redundancy(vectors: FloatArray, relevance: FloatArray) -> FloatArray:
    """Return log(1 + n) for each link, where n is the number of similar links with a higher `relevance`.

    Subtracting it prevents one group of similar links from filling the queue.
    """
    is_similar = compute_dot_products(vectors, vectors) > _REDUNDANCY_SIMILARITY_THRESHOLD
    better_counts = np.count_nonzero(is_similar & (relevance > relevance[:, None]), axis=1)
    redundancy: FloatArray = np.log1p(better_counts, dtype=np.float32)
    return redundancy
