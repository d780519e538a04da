"""Run `trailhound crawl` on each goal, in its default order and breadth-first, and print a table."""

import argparse
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.goals.table import describe_trial, format_table
from benchmarks.goals.tasks import TASK_SET_FILES, load_task_set
from benchmarks.goals.trial import TrialResult, run_trial
from trailhound.models.local import install_model

_ORDERS = ("trailhound", "breadth-first")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.goals", description=__doc__)
    parser.add_argument("goals", nargs="*", default=["*"], help="ids or globs, such as 'sqlite-*' (all)")
    parser.add_argument("--set", choices=TASK_SET_FILES, help="one set of goals (both)")
    parser.add_argument("--kind", choices=("find", "absent", "list"), help="one kind of goal (all)")
    parser.add_argument("--order", choices=_ORDERS, help="one order of crawling (both)")
    parser.add_argument("--goal-only", action="store_true", help="leave out `relevant` and `done_when`")
    return parser.parse_args()


def _run_set(name: str, order: str, options: argparse.Namespace, data_directory: Path) -> list[TrialResult]:
    """Run the tasks of the set `name` that `options` selects, and return their results."""
    task_set = load_task_set(name)
    trials = []
    for task in task_set.tasks:
        if options.kind in (None, task.kind) and any(fnmatch(task.id, glob) for glob in options.goals):
            site = task_set.sites[task.site]
            breadth_first = order == "breadth-first"
            trials.append(
                run_trial(
                    task, site, data_directory, goal_only=options.goal_only, breadth_first=breadth_first
                )
            )
            print(f"{task.id}, {order}: {describe_trial(trials[-1])}", file=sys.stderr)
    return trials


def main() -> None:
    options = _parse_arguments()
    install_model()
    with tempfile.TemporaryDirectory() as data_directory:
        columns = {
            f"{name} set, {order}": trials
            for name in TASK_SET_FILES
            for order in _ORDERS
            if options.set in (None, name) and options.order in (None, order)
            if (trials := _run_set(name, order, options, Path(data_directory)))
        }
    if not columns:
        raise SystemExit("No goal matches.")
    print(format_table(columns))


if __name__ == "__main__":
    main()
