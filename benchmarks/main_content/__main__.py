"""Train the main-content classifier and write its weights, or measure it on unseen sites."""

import argparse
from pathlib import Path

import msgspec

from benchmarks.main_content.corpus import (
    Example,
    GoldPage,
    build_examples,
    generate_gold_pages,
    load_gold_pages,
)
from benchmarks.main_content.evaluation import PageScore, print_scores, score_pages
from benchmarks.main_content.training import train_weights
from trailhound.web.html.main_content.model import ContentModel
from trailhound.web.html.main_content.weights import WEIGHTS_PATH

GENERATED_PAGE_COUNT = 150
FOLD_COUNT = 5


def score_unseen_pages(examples: list[Example], test_pages: list[GoldPage]) -> list[PageScore]:
    """Score `test_pages` with a model that is trained on the `examples` of all other sites."""
    test_sites = {gold.site for gold in test_pages}
    weights = train_weights([example for example in examples if example.gold.site not in test_sites])
    return score_pages(ContentModel(weights), test_pages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["train", "evaluate"])
    parser.add_argument("directories", nargs="+", type=Path, help="each has gold.json and pages/ID.html.gz")
    arguments = parser.parse_args()
    real_pages = [gold for directory in arguments.directories for gold in load_gold_pages(directory)]
    examples = build_examples([*real_pages, *generate_gold_pages(GENERATED_PAGE_COUNT)])
    if arguments.action == "train":
        WEIGHTS_PATH.write_bytes(msgspec.json.encode(train_weights(examples)) + b"\n")
        return
    scores = []
    for fold in range(FOLD_COUNT):
        scores += score_unseen_pages(
            examples, [gold for gold in real_pages if gold.get_fold(FOLD_COUNT, "outer") == fold]
        )
    print_scores("Cross-validated by site", scores)


if __name__ == "__main__":
    main()
