"""Computes the classifier's features: a matrix with a row for each feature and a column for each segment.

The trained trees refer to rows by index, so retrain after any change here.
"""

import numpy as np

from trailhound.web.html.elements import make_word_set
from trailhound.web.html.main_content.names import NameScores
from trailhound.web.html.main_content.outline import Outline
from trailhound.web.html.main_content.tokens import Array, NameTokens, encode_word

_ANCESTOR_COUNT = 8
_CONTAINER_LENGTHS = np.array([300, 2000])[:, None, None]
_WINDOW_SIZE = 3
_MAX_DOUBLING_COUNT = 6
"""Pointer doubling this many times reaches 64 ancestors."""
_MIN_PROSE_LENGTH = 80
_MIN_PROSE_CONTENT_SHARE = -0.25
_MAX_WRAPPER_SHARE = 0.6
_MAIN_TAG = encode_word("<main")
_SENTENCE_ENDS = make_word_set('. ! ? " ” ’ 。 ！ ？ 」 । ؟')
_KIND_CODES = {"paragraph": 0, "item": 1, "term": 2, "definition": 2, "code": 4, "heading": -7}
_CELL_CODE = 3


class PageFeatures:
    """The features of the segments of one page.

    Most are sums over a scope or a style group. A scope is a range of segments around one segment: a
    container or a window. A style group is the segments that have the same ancestor tags and class.
    """

    def __init__(self, outline: Outline, title_index: int) -> None:
        self._title_index = title_index
        self._indexes = np.arange(len(outline.segments))
        self._nodes = np.array(outline.segment_nodes, np.intp)
        self._starts, self._ends, self._parents = np.array(
            [outline.starts, outline.ends, outline.parents], np.intp
        )
        self._jumps = _list_pointer_jumps(self._parents)
        self.tokens = NameTokens(outline.signatures)
        self._read_segments(outline)
        self._node_lengths = _sum_ranges(self.lengths, self._starts, self._ends)
        self._scope_starts, self._scope_ends = self._find_scopes()
        self.container_ranges = self._scope_starts[0], self._scope_ends[0]
        """The starts and ends of each segment's nearest container."""
        self._find_style_groups()

    def build_matrix(self, names: NameScores) -> Array:
        """Return the feature matrix."""
        lengths = self.lengths
        page_length = self._node_lengths[0]
        sums, extremes = self._aggregate_ancestors(names)
        is_candidate = ~self._in_region & (extremes[2] > _MIN_PROSE_CONTENT_SHARE)
        unlinked_lengths = lengths - self._link_lengths
        prose = unlinked_lengths * (is_candidate & (unlinked_lengths > _MIN_PROSE_LENGTH))
        total_prose, prose_offsets = prose.sum() + 1, prose.cumsum()
        counts = np.array([lengths, ~is_candidate, self._kinds < 0]).cumsum(axis=1)
        return np.concatenate(
            [
                extremes,
                names.log_odds.take(self._nodes, axis=1),
                sums,
                sums - sums.max(axis=1, keepdims=True),
                sums - (sums * lengths).sum(axis=1, keepdims=True) / page_length,
                [lengths, self._link_lengths / lengths, self._kinds, self._in_region, self._in_main],
                [self._ends_sentence, self._repeat_counts, self._indexes - self._title_index],
                counts - counts[:, self._title_index, None],
                [(prose_offsets - prose) / total_prose, 1 - prose_offsets / total_prose],
                np.array([*names.page_types, total_prose / page_length])[:, None].repeat(
                    len(lengths), axis=1
                ),
                *self._describe_scopes(sums[0], prose),
                self._describe_style_groups(prose),
                *self._describe_regions(prose, is_candidate),
            ],
            dtype=np.float32,
        )

    def average_ranges(self, values: Array, starts: Array, ends: Array) -> Array:
        """Return the means of `values` from each of `starts` to its end, weighted by text length."""
        means: Array = np.divide(*_sum_ranges(np.array([values * self.lengths, self.lengths]), starts, ends))
        return means

    def _read_segments(self, outline: Outline) -> None:
        """Set the attributes that come from the segments themselves."""
        texts = [segment.text for segment in outline.segments]
        contexts = [segment.context for segment in outline.segments]
        self.lengths = np.array([len(text.encode(errors="replace")) for text in texts], np.float64)
        """The length of each segment in UTF-8 bytes, which makes CJK and Latin text comparable."""
        link_shares = [segment.link_text_length / len(segment.text) for segment in outline.segments]
        self._link_lengths = self.lengths * np.array(link_shares, np.float64)
        self._ends_sentence = np.array([text[-1] in _SENTENCE_ENDS for text in texts], bool)
        self._in_region = np.array([context.region is not None for context in contexts], bool)
        self._kinds = np.array(
            [_KIND_CODES[item.kind] + item.level if item.cell is None else _CELL_CODE for item in contexts],
            np.intp,
        )
        first_indexes: dict[str, int] = {}
        originals = np.array(
            [first_indexes.setdefault(text, index) for index, text in enumerate(texts)], np.intp
        )
        self._is_repeat = originals != self._indexes
        self._repeat_counts = np.bincount(originals)[originals]

    def _find_style_groups(self) -> None:
        """Set `style_groups` to the index of each segment's group, and find the segments in `main`."""
        tokens = self.tokens
        sums = np.array([tokens.tag_hashes, tokens.words[tokens.row_starts] == _MAIN_TAG])[
            :, tokens.node_rows
        ]
        path_hashes, main_counts = self._sum_ancestors(sums)
        self._in_main = np.where(main_counts > 0, 1, -1 if main_counts.any() else 0)
        styles = path_hashes + tokens.style_hashes[tokens.node_rows[self._nodes]]
        _, self._group_starts, self.style_groups = np.unique(styles, return_index=True, return_inverse=True)

    def _sum_ancestors(self, values: Array) -> Array:
        """Return the sums of the columns of `values` over each segment's ancestors, except node 0."""
        sums = values.copy()
        sums[:, 0] = 0
        for ancestors in self._jumps:
            sums += sums.take(ancestors, axis=1)
        return sums.take(self._nodes, axis=1)

    def _aggregate_ancestors(self, names: NameScores) -> tuple[Array, Array]:
        """Return the sums of `log_odds`, and the minimums of it and `share_bounds`, over the ancestors."""
        extremes = np.concatenate([names.log_odds, names.share_bounds])
        # The name of a wrapper around most of the page, such as `has-sidebar`, does not describe its text.
        extremes[:3, self._node_lengths > _MAX_WRAPPER_SHARE * self._node_lengths[0]] = 1
        for ancestors in self._jumps:
            np.minimum(extremes, extremes.take(ancestors, axis=1), out=extremes)
        return self._sum_ancestors(names.log_odds), extremes.take(self._nodes, axis=1)

    def _follow_pointers(self, pointers: Array) -> Array:
        """Return the end of each node's chain of `pointers`. Each points to itself or to its parent."""
        for _ in self._jumps:
            pointers = pointers[pointers]
        return pointers

    def _find_scopes(self) -> tuple[Array, Array]:
        """Return the starts and ends of the scopes: the nearest container, 2 by text length, and a window.

        An element that has the same segments as its parent does not count as a container.
        """
        sizes, parents, indexes = self._ends - self._starts, self._parents, self._indexes
        containers = parents[
            self._follow_pointers(np.where(sizes[parents] == sizes, parents, np.arange(len(sizes))))
        ]
        ancestors = np.zeros((_ANCESTOR_COUNT + 1, len(indexes)), np.intp)
        ancestors[0] = np.where(sizes[self._nodes] > 1, self._nodes, containers[self._nodes])
        for level in range(1, _ANCESTOR_COUNT):
            ancestors[level] = containers[ancestors[level - 1]]
        levels = (self._node_lengths[ancestors[:-1]] < self.lengths + _CONTAINER_LENGTHS).sum(axis=1)
        scopes = np.concatenate([ancestors[:1], ancestors[levels, indexes]])
        return (
            np.concatenate([self._starts[scopes], [np.maximum(indexes - _WINDOW_SIZE, 0)]]),
            np.concatenate([self._ends[scopes], [indexes]]),
        )

    def _describe_scopes(self, name_sums: Array, prose: Array) -> list[Array]:
        """Return the means of several features over each segment's scopes."""
        starts, ends, lengths = self._scope_starts, self._scope_ends, self.lengths
        group_sizes = np.log2(np.bincount(self.style_groups))[self.style_groups]
        values = [
            lengths,
            self._link_lengths,
            self._is_repeat * lengths,
            prose,
            name_sums,
            self._kinds < 0,
            group_sizes,
        ]
        sums, sizes = _sum_ranges(np.array(values), starts, ends), np.maximum(ends - starts, 1)
        return [
            *sums[1:4] / np.maximum(sums[0], 1),
            *sums[4:] / sizes,
            (self._indexes - starts[:1]) / sizes[:1],
        ]

    def _describe_style_groups(self, prose: Array) -> Array:
        sizes, lengths, link_lengths, group_prose = (
            np.bincount(self.style_groups, values)
            for values in (None, self.lengths, self._link_lengths, prose)
        )
        features = [
            sizes,
            lengths / sizes,
            lengths / self._node_lengths[0],
            lengths / lengths.max(),
            link_lengths / lengths,
            group_prose / (group_prose.max() + 1),
            self._group_starts - self._title_index,
        ]
        return np.array(features).take(self.style_groups, axis=1)

    def _describe_regions(self, prose: Array, is_candidate: Array) -> list[Array]:
        """Return each segment's distance from the title and from four estimates of the main element."""
        starts, ends, parents = self._starts, self._ends, self._parents
        has_title = (starts <= self._title_index) & (self._title_index < ends)
        title_ancestors = self._follow_pointers(np.where(has_title, np.arange(len(parents)), parents))
        paragraph_parents = np.where((ends - starts)[self._nodes] > 1, self._nodes, parents[self._nodes])
        child_prose = np.bincount(paragraph_parents, prose, len(parents))
        article = (child_prose + np.bincount(parents, child_prose, len(parents)) / 2).argmax()
        text_gains = np.where(is_candidate, self.lengths - 1.2 * self._link_lengths, -1.5 * self.lengths)
        gains = _sum_ranges(np.array([2 * prose - self.lengths, text_gains]), starts, ends)
        regions = np.array([article, title_ancestors[article], *gains.argmax(axis=1)])[:, None]
        after = np.maximum(self._indexes + 1 - ends[regions], 0)
        shared_lengths = self._node_lengths[title_ancestors[self._nodes]][None]
        return [
            np.maximum(starts[regions] - self._indexes, after),
            after,
            shared_lengths,
            shared_lengths / self._node_lengths[0],
        ]


def _list_pointer_jumps(parents: Array) -> list[Array]:
    """Return each node's ancestors at the distances 1, 2, 4 and so on, until all are node 0."""
    jumps = [parents]
    while len(jumps) < _MAX_DOUBLING_COUNT and (ancestors := jumps[-1][jumps[-1]]).any():
        jumps.append(ancestors)
    return jumps


def _sum_ranges(values: Array, starts: Array, ends: Array) -> Array:
    """Return the sum of `values[..., start:end]` for each pair of `starts` and `ends`."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=sums[..., 1:])
    differences: Array = sums.take(ends, axis=-1) - sums.take(starts, axis=-1)
    return differences
