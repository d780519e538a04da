"""The format of weights.json, which `python -m benchmarks.main_content` writes."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

WEIGHTS_PATH = Path(__file__).with_name("weights.json")
PAGE_TYPES = ("article", "forum", "product", "listing", "other")
WEIGHT_SCALE = 1000
MAX_LEAF_COUNT = 8


class DecisionTree(Struct, frozen=True, array_like=True):
    """A regression tree with at most MAX_LEAF_COUNT leaves, numbered from left to right."""

    features: list[int]
    thresholds: list[float]
    left_leaves: list[int]
    """For each split, a bit mask of the leaves that a value above its threshold excludes."""
    leaf_values: list[float]


class Weights(Struct, frozen=True):
    """The trained model. The weights of tokens are multiplied by WEIGHT_SCALE."""

    credit: str
    name_words: dict[str, list[int]]
    """The weights of the words in element names, in ascending order of `encode_word`.

    The first two are terms in logistic regressions of "is main content" on the words of all ancestors: for
    any page, and for articles. The third is the word's `content_share`: the share of the text in such
    elements that is main content, less the prior. The others are its terms in the log-odds of PAGE_TYPES.
    """
    metadata_tokens: dict[str, list[int]]
    """Each token's terms in the log-odds of PAGE_TYPES. `""` has the intercepts."""
    trees: list[DecisionTree]


@cache
def load_weights() -> Weights:
    """Return the weights that ship with the package."""
    return msgspec.json.decode(WEIGHTS_PATH.read_bytes(), type=Weights)
