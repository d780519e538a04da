"""The benchmark's tasks: goals with known answers on sites from Debian packages."""

import re
from pathlib import Path
from typing import Any, Literal

import msgspec

from tests.support.debian_sites import DebianSite

TASK_SET_FILES = {"tuning": "goal-tasks.json", "held-out": "held-out-tasks.json"}


class GoalTask(msgspec.Struct, frozen=True):
    """A goal on one site, and its expected result."""

    id: str
    site: str
    kind: Literal["find", "absent", "list"]
    """A question that the site answers, a question that it does not answer, or a list of records."""
    goal: str
    relevant: str | None = None
    done_when: str | None = None
    answer: str = ""
    """A regular expression that matches a passage with the answer."""
    pages: list[str] = []
    """The paths of the pages that contain the answer."""
    fields: dict[str, str] = {}
    key: str = ""
    gold: list[dict[str, str]] = []
    """The expected records of a `list` task."""
    examples: list[dict[str, Any]] = []

    def is_answered_by(self, passage: str) -> bool:
        return bool(re.search(self.answer, " ".join(passage.split()), re.IGNORECASE))


class TaskSet(msgspec.Struct, frozen=True):
    sites: dict[str, DebianSite]
    tasks: list[GoalTask]


def load_task_set(name: str) -> TaskSet:
    """Load the task set `name`, a key of TASK_SET_FILES."""
    return msgspec.json.decode(Path(__file__).with_name(TASK_SET_FILES[name]).read_bytes(), type=TaskSet)
