"""Asks a stored crawl a question. The model and the parser are imported on the first question."""

import asyncio
from typing import TYPE_CHECKING

from trailhound.client.store_reader import StoredCrawl
from trailhound.questions.types import Answer
from trailhound.spec import CrawlSpec

if TYPE_CHECKING:
    from trailhound.questions.search_index import ProgressCallback


async def ask_crawl(
    crawl: StoredCrawl,
    question_spec: CrawlSpec,
    *,
    is_agent: bool = False,
    on_progress: ProgressCallback | None = None,
) -> Answer:
    """Return the answer to `question_spec`, from `Question.build_spec`. See `answer_question`."""
    from trailhound.questions.answer import answer_question
    from trailhound.questions.stored_text import StoredText

    text = await asyncio.to_thread(
        lambda: StoredText(crawl.store, crawl.id, crawl.load_spec(), crawl.load_progress())
    )
    return await answer_question(text, question_spec, is_agent=is_agent, on_progress=on_progress)
