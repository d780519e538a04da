"""`python worker.py` is `trailhound worker`, with the same options."""

import sys

from trailhound.cli import main

if __name__ == "__main__":
    main(["worker", *sys.argv[1:]])
