"""The crawl as a pure state machine: it consumes activity results and produces the jobs to run next.

Temporal replays this code against recorded histories. A change to which jobs it produces, or to their order,
breaks the crawls that are open during an upgrade.
"""
