"""Asks the questions of `benchmarks.goals` of whole manuals: python -m benchmarks.questions SITE...

Each site is stored once in TRAILHOUND_HOME as a crawl with the site's name, so `trailhound ask SITE` works.
"""

import argparse
import asyncio
import statistics
import time

from benchmarks.goals.tasks import TASK_SET_FILES, GoalTask, load_task_set
from tests.support.debian_sites import DebianSite
from tests.support.stored_bodies import store_bodies
from trailhound.client.questions import ask_crawl
from trailhound.client.store_reader import StoredCrawl
from trailhound.models import local
from trailhound.objectives.record_rules import get_score_floor
from trailhound.questions.stored_pages import list_text_sources, load_page
from trailhound.questions.types import Question
from trailhound.store import crawls
from trailhound.store.database import Store

TOP_COUNT = 5


def store_site(name: str, site: DebianSite) -> StoredCrawl:
    """Return the crawl `name`, which is first created from the site's HTML files if it is absent."""
    if name in (summary.id for summary in crawls.list_crawls(Store())):
        return StoredCrawl(name)
    directory = site.unpack()
    paths = sorted(path for path in directory.rglob("*.html") if path.is_file())
    return store_bodies({str(path.relative_to(directory)): path.read_bytes() for path in paths}, id=name)


def rank_every_page(crawl: StoredCrawl, tasks: list[GoalTask]) -> list[list[str]]:
    """Return the best passages for each task, from ranking every page as a crawl does."""
    spec, model = crawl.load_spec(), local.load_model()
    with crawls.open_read_session(crawl.store, crawl.id) as session:
        sources = list_text_sources(session, spec)
    objectives = [Question(question=task.goal).build_spec().objectives[0] for task in tasks]
    scores_by_task: list[dict[str, float]] = [{} for _ in tasks]
    for source in sources:
        if page := load_page(crawl.store, crawl.id, source).page:
            for objective, scores in zip(objectives, scores_by_task, strict=True):
                floor = get_score_floor(sorted(scores.values(), reverse=True))
                scores.update({item.data: item.score for item in model.rank_passages(objective, page, floor)})
    return [sorted(scores, key=scores.get, reverse=True) for scores in scores_by_task]


def find_answered_ids(tasks: list[GoalTask], rankings: list[list[str]]) -> list[str]:
    pairs = zip(tasks, rankings, strict=True)
    return [task.id for task, passages in pairs if any(map(task.is_answered_by, passages[:TOP_COUNT]))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="+", metavar="SITE")
    parser.add_argument("--every-page", action="store_true", help="also rank every page, which takes minutes")
    arguments = parser.parse_args()
    task_sets = [load_task_set(name) for name in TASK_SET_FILES]
    for name in arguments.sites:
        task_set = next(task_set for task_set in task_sets if name in task_set.sites)
        crawl = store_site(name, task_set.sites[name])
        tasks = [task for task in task_set.tasks if task.site == name and task.kind == "find"]
        rankings, cpu_seconds = [], []
        for task in tasks:
            started_at = time.process_time()
            answer = asyncio.run(ask_crawl(crawl, Question(question=task.goal).build_spec()))
            cpu_seconds.append(time.process_time() - started_at)
            rankings.append([record.data for record in answer.records])
        print(
            f"{name}: {answer.pages.searched} pages, {len(tasks)} questions. CPU seconds: first "
            f"{cpu_seconds[0]:.1f}, median of the others {statistics.median(cpu_seconds[1:]):.2f}"
        )
        print(f"  in the best {TOP_COUNT}, ask:", *find_answered_ids(tasks, rankings), flush=True)
        if arguments.every_page:
            answered_ids = find_answered_ids(tasks, rank_every_page(crawl, tasks))
            print(f"  in the best {TOP_COUNT}, every page:", *answered_ids, flush=True)


if __name__ == "__main__":
    main()
