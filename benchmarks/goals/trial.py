"""Runs one task with the `trailhound crawl` command."""

import json
import os
import subprocess
import sysconfig
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.goals.file_server import serve_directory
from benchmarks.goals.tasks import GoalTask
from tests.support.debian_sites import DebianSite
from trailhound.progress import Progress

MAX_PAGES = 100
MAX_LIST_PAGES = 300
_COMMAND = Path(sysconfig.get_path("scripts"), "trailhound")


@dataclass(frozen=True)
class TrialResult:
    """The outcome of one crawl. `records` has the `data` of each exported record, in export order."""

    task: GoalTask
    requested_paths: list[str]
    progress: Progress
    records: list[Any]
    seconds: float
    cpu_seconds: float
    """Of the command and its child processes, which include the Temporal server."""

    @property
    def pages_to_answer(self) -> int | None:
        """The number of requests up to and including the first page with the answer, if one was fetched."""
        return next(
            (count for count, path in enumerate(self.requested_paths, 1) if path in self.task.pages), None
        )

    @property
    def answer_rank(self) -> int | None:
        """The 1-based rank of the first passage with the answer, if there is one."""
        ranked = enumerate(self.records, 1)
        return next((rank for rank, passage in ranked if self.task.is_answered_by(passage)), None)

    @property
    def is_ended_before_limit(self) -> bool:
        return self.progress["ended_by"] in ("objectives", "exhausted")

    @property
    def is_goal_met(self) -> bool:
        return any(objective["stop_reason"] == "met" for objective in self.progress["objectives"].values())

    @property
    def correct_row_count(self) -> int:
        return sum(1 for row in self.task.gold if row in self.records)


def run_trial(
    task: GoalTask, site: DebianSite, data_directory: Path, *, goal_only: bool, breadth_first: bool
) -> TrialResult:
    """Serve `site`, crawl it for `task`, and return the result. `goal_only` omits the task's hints."""
    with (
        serve_directory(site.unpack()) as (base_url, requested_paths),
        tempfile.TemporaryDirectory() as temp_directory,
    ):
        spec_file, output = Path(temp_directory, "spec.json"), Path(temp_directory, "out.jsonl")
        goal_texts = _get_goal_texts(task, goal_only)
        if task.kind == "list" or breadth_first:
            spec = _build_spec(
                task, goal_texts, base_url=base_url, start_path=site.start, breadth_first=breadth_first
            )
            spec_file.write_text(json.dumps(spec))
            arguments = ["--spec", str(spec_file)]
        else:
            options = (f"--{name.replace('_', '-')}={text}" for name, text in goal_texts.items())
            arguments = [base_url + site.start, *options, f"--max-pages={MAX_PAGES}"]
        start_time, start_cpu_seconds = time.monotonic(), _get_child_cpu_seconds()
        progress = _run_crawl([*arguments, "--json", "-o", str(output)], data_directory)
        seconds, cpu_seconds = time.monotonic() - start_time, _get_child_cpu_seconds() - start_cpu_seconds
        records = [json.loads(line)["data"] for line in output.read_bytes().splitlines()]
    return TrialResult(
        task=task,
        requested_paths=requested_paths,
        progress=progress,
        records=records,
        seconds=seconds,
        cpu_seconds=cpu_seconds,
    )


def _get_child_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _get_goal_texts(task: GoalTask, goal_only: bool) -> dict[str, str]:
    """Return the objective's `goal` and, unless `goal_only`, its `relevant` and `done_when`."""
    hints = {} if goal_only else {"relevant": task.relevant, "done_when": task.done_when}
    return {"goal": task.goal, **{name: text for name, text in hints.items() if text}}


def _build_spec(
    task: GoalTask, goal_texts: dict[str, str], *, base_url: str, start_path: str, breadth_first: bool
) -> dict[str, Any]:
    objective: dict[str, Any] = dict(goal_texts)
    max_pages = MAX_LIST_PAGES if task.kind == "list" else MAX_PAGES
    spec = {"seeds": [base_url + start_path], "objectives": [objective], "limits": {"max_pages": max_pages}}
    if task.kind == "list":
        examples = [{"url": base_url + example["page"], "data": example["data"]} for example in task.examples]
        objective |= {"fields": task.fields, "key": task.key, "examples": examples}
    if breadth_first:
        # The baseline never stalls before max_pages, so that stopping early cannot lower its score.
        objective["stall_after"] = max_pages
        spec |= {"follow": "all", "frontier": {"order": "fifo"}, "fetch": {"per_host": 1}}
    return spec


def _run_crawl(arguments: list[str], data_directory: Path) -> Progress:
    """Run `trailhound crawl` with `arguments`, which include --json, and return the final progress."""
    environment = {**os.environ, "TRAILHOUND_HOME": str(data_directory)}
    result = subprocess.run([_COMMAND, "crawl", *arguments], env=environment, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"trailhound crawl {arguments} exited with {result.returncode}:\n{result.stderr}")
    progress: Progress = json.loads(result.stdout)
    return progress
