"""Kill processes or fail the site and model during crawls, and compare the records with a baseline crawl."""

import argparse
import asyncio
import os
import sys

from tests.support.crash_trial import FAILURE_METRICS, run_crash_trials
from tests.support.fault_trial import run_fault_trials


def main() -> int:
    """Print the totals, and return the exit status: 1 if any failure metric is not zero."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.crashes", description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--kills", type=int, default=200, help="total number of kills")
    mode.add_argument("--faults", type=int, help="total number of site and model faults, instead of kills")
    parser.add_argument("--crawls", type=int, default=5, help="number of concurrent crawls")
    parser.add_argument("--seed", type=int, default=1, help="random seed")
    options = parser.parse_args()

    for name in [name for name in os.environ if name.startswith(("TRAILHOUND_", "TEMPORAL_"))]:
        del os.environ[name]
    if options.faults:
        totals = run_fault_trials(options.faults, options.crawls, options.seed)
    else:
        totals = asyncio.run(
            run_crash_trials(options.kills, min(options.crawls, options.kills), options.seed)
        )
    for metric, total in totals.items():
        print(f"{metric:30}{total:6}")
    return 1 if any(totals[metric] for metric in FAILURE_METRICS) else 0


if __name__ == "__main__":
    sys.exit(main())
