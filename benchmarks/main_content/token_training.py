"""Fits the token weights, which score element names and page types."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from benchmarks.main_content.corpus import Example
from trailhound.web.html.main_content.weights import PAGE_TYPES, WEIGHT_SCALE

_MIN_SITE_COUNT = 3
_PRIOR_CONTENT_SHARE = 0.4
_PRIOR_SITE_COUNT = 2
_PAGE_TYPE_ALIASES = {"collection": "listing", "documentation": "other", "service": "other"}
_NAME_WORD_SCALE = 0.4
"""A page has many more name words than metadata tokens, so each counts less toward its type."""
_ITERATION_COUNT = 25


def fit_token_weights(examples: list[Example]) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """Return the `name_words` and the `metadata_tokens` of `Weights`."""
    page_words = [set(example.features.tokens.words.tolist()) for example in examples]
    page_metadata = [example.metadata_tokens for example in examples]
    words, metadata = _build_vocabulary(examples, page_words), _build_vocabulary(examples, page_metadata)
    page_design = sparse.hstack(
        [_encode_tokens(page_metadata, metadata), _encode_tokens(page_words, words) * _NAME_WORD_SCALE]
    )
    metadata_terms, word_terms = np.split(_fit_page_types(examples, page_design.tocsr()), [1 + len(metadata)])
    word_weights = np.hstack([_fit_words(examples, np.array(list(words))), word_terms * _NAME_WORD_SCALE])
    names = [word.to_bytes(8, "little").rstrip(b"\0").decode() for word in words]
    return _build_table(names, word_weights), _build_table(["", *metadata], metadata_terms)


def _fit_words(examples: list[Example], vocabulary: np.ndarray) -> np.ndarray:
    """Return a row for each word of `vocabulary`: its two regression weights and its content share."""
    node_words = sparse.vstack([_encode_nodes(example, vocabulary) for example in examples], format="csr")
    node_segments = sparse.block_diag(list(map(_build_containment_matrix, examples)), format="csr")
    labels = np.concatenate([example.labels for example in examples])
    lengths = np.concatenate([example.features.lengths for example in examples])
    _, site_ids, page_counts = np.unique(
        [example.gold.site for example in examples], return_inverse=True, return_counts=True
    )
    segment_pages = np.arange(len(examples)).repeat([len(example.labels) for example in examples])
    weights = np.sqrt(lengths + 10)
    weights /= np.bincount(segment_pages, weights)[segment_pages]
    is_article = np.array([example.gold.page_type == "article" for example in examples])[segment_pages]
    design = aslinearoperator(node_segments.T.tocsr()) @ aslinearoperator(node_words)
    node_sites = site_ids.repeat([len(example.outline.parents) for example in examples])
    node_shares = (node_segments @ (labels * lengths)) / (node_segments @ lengths)
    columns = [
        _fit_logistic_regression(design, labels, weights / page_counts[site_ids[segment_pages]], penalty=0.3)[
            1:
        ],
        _fit_logistic_regression(design, labels, weights * np.where(is_article, 1, 0.05), penalty=0.05)[1:],
        _average_over_sites(node_shares - _PRIOR_CONTENT_SHARE, node_words.sign(), node_sites),
    ]
    return np.array(columns).T


def _average_over_sites(
    values: np.ndarray, node_words: sparse.csr_array, node_sites: np.ndarray
) -> np.ndarray:
    """Return the mean over sites of the mean of `values` over each word's nodes, shrunk toward 0."""
    site_nodes = sparse.csr_array((np.ones(len(node_sites)), (node_sites, np.arange(len(node_sites)))))
    counts = (site_nodes @ node_words).toarray()
    site_means = (site_nodes @ (node_words * values[:, None])).toarray() / np.maximum(counts, 1)
    return site_means.sum(axis=0) / (np.count_nonzero(counts, axis=0) + _PRIOR_SITE_COUNT)


def _fit_page_types(examples: list[Example], design: sparse.csr_array) -> np.ndarray:
    """Return a column for each of PAGE_TYPES, with the intercept and a term for each column of `design`."""
    types = np.array([_PAGE_TYPE_ALIASES.get(item.gold.page_type, item.gold.page_type) for item in examples])
    operator, weights = aslinearoperator(design), np.ones(len(types))
    columns = [
        _fit_logistic_regression(operator, (types == page_type).astype(float), weights, penalty=0.5)
        for page_type in PAGE_TYPES
    ]
    return np.array(columns).T


def _build_table(tokens: list[str], weights: np.ndarray) -> dict[str, list[int]]:
    return dict(zip(tokens, (weights * WEIGHT_SCALE).round().astype(int).tolist(), strict=True))


def _encode_nodes(example: Example, vocabulary: np.ndarray) -> sparse.csr_array:
    """Return a matrix with the scaled count of each word of the sorted `vocabulary` in each node."""
    tokens = example.features.tokens
    is_known = np.isin(tokens.words, vocabulary)
    rows = np.arange(len(tokens.word_counts)).repeat(tokens.word_counts)[is_known]
    entries = tokens.word_scales[rows], (rows, vocabulary.searchsorted(tokens.words[is_known]))
    return sparse.csr_array(entries, shape=(len(tokens.word_counts), len(vocabulary)))[tokens.node_rows]


def _build_vocabulary[T: (int, str)](examples: list[Example], page_tokens: list[set[T]]) -> dict[T, int]:
    """Return the index of each token that occurs on at least _MIN_SITE_COUNT sites."""
    site_tokens = defaultdict(set)
    for example, tokens in zip(examples, page_tokens, strict=True):
        site_tokens[example.gold.site] |= tokens
    counts = Counter(token for tokens in site_tokens.values() for token in tokens)
    frequent = sorted(token for token, count in counts.items() if count >= _MIN_SITE_COUNT)
    return {token: index for index, token in enumerate(frequent)}


def _encode_tokens[T](token_sets: list[set[T]], vocabulary: dict[T, int]) -> sparse.csr_array:
    rows = [sorted(vocabulary[token] for token in tokens if token in vocabulary) for tokens in token_sets]
    return _build_binary_matrix(rows, len(vocabulary))


def _build_containment_matrix(example: Example) -> sparse.csr_array:
    """Return a matrix with a 1 where the node of the row encloses the segment of the column."""
    return _build_binary_matrix(
        list(map(range, example.outline.starts, example.outline.ends, strict=True)), len(example.labels)
    )


def _build_binary_matrix(rows: list[Sequence[int]], column_count: int) -> sparse.csr_array:
    indexes = [index for row in rows for index in row]
    offsets = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(indexes)), indexes, offsets), shape=(len(rows), column_count))


def _fit_logistic_regression(
    design: LinearOperator, labels: np.ndarray, weights: np.ndarray, *, penalty: float
) -> np.ndarray:
    """Return the intercept, then the coefficients, under an L2 `penalty`. `labels` may be fractions."""

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = parameters[1:]
        log_odds = design.matvec(coefficients) + parameters[0]
        errors = weights * (special.expit(log_odds) - labels)
        loss = (
            weights @ (np.logaddexp(0, log_odds) - labels * log_odds)
            + penalty / 2 * coefficients @ coefficients
        )
        return loss, np.concatenate([[errors.sum()], design.rmatvec(errors) + penalty * coefficients])

    initial = np.zeros(design.shape[1] + 1)
    return optimize.minimize(
        compute_loss, initial, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATION_COUNT}
    ).x
