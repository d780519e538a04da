import time

import pytest

from tests.support.model_server import HttpErrorReply, ModelServer, find_records
from tests.support.stored_bodies import GOAL_SPEC, save_bodies, store_bodies
from tests.support.stored_crawls import HOME_URL, make_page_records, make_page_row, store_crawl
from trailhound.client.questions import ask_crawl
from trailhound.errors import InputError
from trailhound.mcp_server.agent_crawls import AgentCrawlManager
from trailhound.mcp_server.tools import Ask
from trailhound.models import local
from trailhound.models.generative import KeyRefusedError
from trailhound.questions.types import parse_question
from trailhound.store import crawls, model_cache, pages, text_index
from trailhound.store.database import Store
from trailhound.web.html.page import parse_page

REFUND_QUESTION = "How long do I have to get my money back?"
REFUND_TEXT = "Purchases are refunded within 30 days of delivery."
PLAN_FIELDS = {"plan": "plan name", "price": "monthly price"}
MODEL = "openai-compatible:test"


def make_html(title, body):
    return f"<html lang=en><title>{title}</title><main><h1>{title}</h1>{body}</main></html>"


def make_plans_html(**prices):
    cards = (
        f"<div class=plan><h2>{name}</h2><p>${price} per month</p></div>" for name, price in prices.items()
    )
    return make_html("Pricing", "".join(cards))


BODIES = {
    **{f"bird/{n}": make_html(f"Bird {n}", f"<p>Species {n} nests in tall trees.</p>") for n in range(40)},
    "refunds": make_html("Refunds", f"<p>{REFUND_TEXT}</p>"),
    "pricing": make_plans_html(Basic=9, Team=29, Business=99),
}


async def ask_question(stored, question=REFUND_QUESTION, *, on_progress=None, **values):
    spec = parse_question({"question": question, **values}).build_spec()
    return await ask_crawl(stored, spec, on_progress=on_progress)


def count_index_rows(stored):
    with stored.store.open_read_connection() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM text_index").scalar()


@pytest.mark.parametrize("question", [REFUND_QUESTION, "¿Cuál es el plazo de reembolso?", "退款期限是多久？"])
async def test_best_passage_equals_that_of_crawl_ranker(question):
    stored = store_bodies(BODIES)
    answer = await ask_question(stored, question)
    objective = parse_question({"question": question}).build_spec().objectives[0]
    page = parse_page(HOME_URL + "refunds", BODIES["refunds"].encode(), "text/html")
    (expected,) = local.load_model().rank_passages(objective, page)
    best = answer.records[0]
    assert (best.url, best.site, best.data, best.quote) == (
        page.url,
        "shop.example",
        expected.data,
        REFUND_TEXT,
    )
    assert best.score == pytest.approx(expected.score, abs=1)
    assert (answer.pages.searched, answer.warnings) == (len(BODIES), [])
    assert list(stored.iter_records()) == []


@pytest.mark.parametrize("separator", ["</p><p>", " "], ids=["paragraphs", "one block"])
async def test_answer_is_found_in_middle_of_long_page(separator):
    filler = [f"Species {number} nests in tall trees near the river." for number in range(100)]
    body = separator.join([*filler[:50], REFUND_TEXT, *filler[50:]])
    answer = await ask_question(store_bodies({"all": make_html("Notes", f"<p>{body}</p>")}), "refund period")
    assert REFUND_TEXT in answer.records[0].data


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_index_follows_changed_gone_expired_and_deleted_pages(database, request):
    store = (
        Store(request.getfixturevalue("postgres").create_database()) if database == "postgres" else Store()
    )
    stored = store_bodies({path: BODIES[path] for path in ("refunds", "pricing", "bird/1")}, store=store)
    totals = []

    async def get_best_text():
        answer = await ask_question(stored, on_progress=lambda _, total: totals.append(total))
        return answer.records[0].data

    assert "30 days" in await get_best_text()
    assert "30 days" in await get_best_text()
    assert totals[-1] == 0
    save_bodies(stored, {"refunds": BODIES["refunds"].replace("30", "14")}, fetched_at="2026-02-01T00:00:00")
    assert "14 days" in await get_best_text()
    assert (totals[-1], count_index_rows(stored)) == (1, 3)

    with crawls.open_write_session(store, stored.id) as session:
        pages.save_pages(
            session, [make_page_row(HOME_URL + "refunds", "failed", "http_404")._replace(visit=1)]
        )
    assert "days" not in await get_best_text()

    with crawls.open_write_session(store, stored.id) as session:
        pages.expire_bodies(session, time.time())
    assert count_index_rows(stored) == 0
    with pytest.raises(InputError, match=r"kept no text of its 2 fetched pages.*TRAILHOUND_KEEP_PAGES_DAYS"):
        await get_best_text()

    save_bodies(stored, {"pricing": BODIES["pricing"]})
    await get_best_text()
    crawls.delete_crawl(store, stored.id)
    assert count_index_rows(stored) == 0
    store.close()


async def test_crawl_without_objectives_is_answered_from_markdown_after_retention():
    data = {"title": "Refunds", "text": f"# Refunds\n\n{REFUND_TEXT}"}
    stored = store_crawl(
        page_rows=[make_page_row(HOME_URL)],
        page_records=[make_page_records("pages", HOME_URL, (data, "quote"))],
    )
    assert (await ask_question(stored)).records[0].quote == REFUND_TEXT
    with crawls.open_write_session(stored.store, stored.id) as session:
        pages.expire_bodies(session, time.time())
        assert len(text_index.load_terms(session)) == 1


async def test_crawl_with_selectors_reports_no_text():
    spec = {"objectives": [{"goal": "titles", "selectors": {"fields": {"title": "h1"}}}]}
    with pytest.raises(InputError, match=r"kept no text.*selectors.*without a goal"):
        await ask_question(store_crawl(spec, page_rows=[make_page_row(HOME_URL)]))


async def test_missing_unreadable_and_empty_pages_do_not_fail_question():
    paths = ("refunds", "api", "empty", "missing")
    stored = store_crawl(GOAL_SPEC, page_rows=[make_page_row(HOME_URL + path) for path in paths])
    save_bodies(stored, {"empty": ""})
    assert (await ask_question(stored)).records == []
    save_bodies(stored, {"refunds": BODIES["refunds"]})
    save_bodies(stored, {"style": "a {}"}, content_type="text/css")
    answer = await ask_question(stored)
    assert REFUND_TEXT in answer.records[0].data
    assert "no readable text of 2 of its 4 fetched pages" in answer.warnings[0]


async def test_fields_give_each_record_once_and_name_unread_pages():
    stored = store_bodies({**BODIES, "plans": BODIES["pricing"]})
    answer = await ask_question(stored, "list the subscription plans", fields=PLAN_FIELDS)
    assert [record.data["plan"] for record in answer.records] == ["Basic", "Team", "Business"]
    assert "$29" in answer.records[1].quote
    assert "--max-pages (max_pages) to 43" in answer.warnings[0]
    answer = await ask_question(stored, "list the subscription plans", fields=PLAN_FIELDS, max_pages=43)
    assert (len(answer.records), answer.pages.read, answer.warnings) == (3, 43, [])


@pytest.mark.parametrize(
    ("values", "message"),
    [({"question": " "}, "question"), ({"max_pages": 0}, "max_pages"), ({"model": "gpt"}, "model.*'gpt'")],
)
def test_invalid_question_names_parameter(values, message):
    with pytest.raises(InputError, match=message):
        parse_question({"question": "prices", **values}).build_spec()


@pytest.fixture
def model_server(monkeypatch):
    with ModelServer(extract=find_records(r"(?P<days>\d+) days")) as server:
        server.patch_environment(monkeypatch)
        yield server


async def test_generative_model_is_cached_limited_and_not_charged_to_crawl(model_server):
    stored = store_bodies({"refunds": BODIES["refunds"]})
    options = {"fields": {"days": "days for a refund"}, "model": MODEL}
    answer = await ask_question(stored, **options, max_model_calls=0)
    assert (answer.records, model_server.get_calls("extract")) == ([], [])
    assert "max_model_calls=0" in answer.warnings[0]
    for expected_calls in (1, 0):
        answer = await ask_question(stored, **options)
        assert [str(record.data["days"]) for record in answer.records] == ["30"]
        assert answer.model.calls == expected_calls
    with crawls.open_read_session(stored.store, stored.id) as session:
        assert model_cache.get_usage(session).calls == 0


async def test_refused_key_fails_question(monkeypatch):
    with ModelServer(extract=lambda call: HttpErrorReply(401)) as server:
        server.patch_environment(monkeypatch)
        with pytest.raises(KeyRefusedError):
            await ask_question(store_bodies({"refunds": BODIES["refunds"]}), model=MODEL)


async def test_agent_question_obeys_allow_list_and_budget_across_servers(model_server, monkeypatch):
    store_bodies({"refunds": BODIES["refunds"]})
    response = await Ask(id="crawl", question=REFUND_QUESTION).execute(AgentCrawlManager(None))
    assert REFUND_TEXT in response["untrusted_records"][0]["data"]

    tool = Ask(id="crawl", question=REFUND_QUESTION, fields={"days": "days for a refund"}, model=MODEL)
    with pytest.raises(InputError, match="TRAILHOUND_AGENT_MODELS"):
        await tool.execute(AgentCrawlManager(None))
    monkeypatch.setenv("TRAILHOUND_AGENT_MODELS", MODEL)
    monkeypatch.setenv("TRAILHOUND_AGENT_MAX_TOKENS", "1000000")
    response = await tool.execute(AgentCrawlManager(None))
    assert response["model"]["tokens"] == model_server.billed_tokens > 0
    monkeypatch.setenv("TRAILHOUND_AGENT_MAX_TOKENS", str(model_server.billed_tokens))
    with pytest.raises(InputError, match=r"budget.*is spent"):
        await tool.execute(AgentCrawlManager(None))
