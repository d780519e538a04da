"""Trains the model: token weights first, then gradient-boosted trees on features that use them."""

from collections import Counter
from typing import Any

import lightgbm
import numpy as np
from msgspec.structs import replace

from benchmarks.main_content.corpus import GENERATED, Example
from benchmarks.main_content.token_training import fit_token_weights
from trailhound.web.html.main_content.names import NameScorer
from trailhound.web.html.main_content.weights import MAX_LEAF_COUNT, DecisionTree, Weights

CREDIT = (
    "Trained on the Web Content Extraction Benchmark by Murrough Foley (CC BY 4.0, "
    "https://github.com/Murrough-Foley/web-content-extraction-benchmark), the Article Extraction Benchmark "
    "(MIT, Copyright (c) 2020 Scrapinghub, https://github.com/scrapinghub/article-extraction-benchmark), "
    "and generated pages. This file contains no text of their pages."
)
_INNER_FOLD_COUNT = 5
_TREE_COUNT = 96
_PAGE_WEIGHTS = {"article": 3.0, GENERATED: 0.2}
_TREE_PARAMETERS = {
    "objective": "cross_entropy",
    "num_leaves": MAX_LEAF_COUNT,
    "learning_rate": 0.22,
    "feature_fraction": 0.4,
    "extra_trees": True,
    "min_sum_hessian_in_leaf": 10,
    "lambda_l2": 200,
    "max_bin": 31,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def train_weights(examples: list[Example]) -> Weights:
    return replace(fit_tokens(examples), trees=fit_trees(examples, build_matrices(examples)))


def fit_tokens(examples: list[Example]) -> Weights:
    """Return weights without trees, fitted to the real pages among `examples`."""
    real_examples = [example for example in examples if example.gold.data_set != GENERATED]
    return Weights(CREDIT, *fit_token_weights(real_examples), trees=[])


def build_matrices(examples: list[Example]) -> list[np.ndarray]:
    """Return each example's features, with token weights that were fitted without its site.

    Otherwise the trees would rely on the token weights more than unseen sites justify.
    """
    folds = [example.gold.get_fold(_INNER_FOLD_COUNT, "inner") for example in examples]
    scorers = [
        NameScorer(fit_tokens([item for item, other in zip(examples, folds, strict=True) if other != fold]))
        for fold in range(_INNER_FOLD_COUNT)
    ]
    return [
        item.features.build_matrix(scorers[fold].score_names(item.features.tokens, item.metadata_tokens))
        for item, fold in zip(examples, folds, strict=True)
    ]


def fit_trees(examples: list[Example], matrices: list[np.ndarray]) -> list[DecisionTree]:
    page_counts = Counter(example.gold.site for example in examples)
    data_set = lightgbm.Dataset(
        np.hstack(matrices).T,
        label=np.concatenate([example.labels for example in examples]),
        weight=np.concatenate(
            [_compute_segment_weights(item) / page_counts[item.gold.site] ** 0.5 for item in examples]
        ),
    )
    booster = lightgbm.train(_TREE_PARAMETERS, data_set, _TREE_COUNT)
    return [_convert_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]


def _compute_segment_weights(example: Example) -> np.ndarray:
    """Return about how much an error on each segment changes its page's F-score."""
    sizes = example.features.lengths / 6 + 2
    page_weight = 100 * _PAGE_WEIGHTS.get(example.gold.page_type, 1.0)
    return page_weight * sizes / (0.7 * sizes @ example.labels + 0.15 * sizes.sum() + 50)


def _convert_tree(root: dict[str, Any]) -> DecisionTree:
    tree = DecisionTree(features=[], thresholds=[], left_leaves=[], leaf_values=[])

    def add_node(node: dict[str, Any]) -> int:
        """Add the subtree of `node`, and return the bit mask of its leaves."""
        if "leaf_value" in node:
            tree.leaf_values.append(round(node["leaf_value"], 4))
            return 1 << len(tree.leaf_values) - 1
        left_leaves = add_node(node["left_child"])
        tree.features.append(node["split_feature"])
        tree.thresholds.append(float(f"{node['threshold']:.6g}"))
        tree.left_leaves.append(left_leaves)
        return left_leaves | add_node(node["right_child"])

    add_node(root)
    return tree
