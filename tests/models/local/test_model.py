"""Tests of the real local model, which the first run downloads."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from trailhound.models.local import LinkInput, load_model
from trailhound.spec.objective import Objective
from trailhound.web.html.page import parse_page
from trailhound.web.html.types import Link

SITE = "https://example.com"
PRICE_OBJECTIVE = Objective(goal="How much does a subscription cost?")
FILLER_HTML = "".join(
    f"<h2>Room {n}</h2><p>Room {n} has {n + 2} chairs and a window to the yard.</p>" for n in range(60)
)


def rate_links(objective, *links, source_url=f"{SITE}/en/start"):
    return load_model().rate_links(
        objective, [LinkInput(Link(SITE + path, text), source_url) for path, text in links]
    )


def make_page(body):
    return parse_page(f"{SITE}/", f"<title>Shop</title><body>{body}".encode(), "text/html; charset=utf-8")


@pytest.mark.parametrize(
    ("relevant_text", "irrelevant_text"),
    [("Pricing", "Careers"), ("Preise und Tarife", "Stellenangebote"), ("料金プラン", "採用情報")],
)
def test_rate_links_prefers_relevant_link_in_any_language(relevant_text, irrelevant_text):
    high, low = rate_links(PRICE_OBJECTIVE, ("/a", relevant_text), ("/b", irrelevant_text))
    assert high > low
    assert 0 < low < 50


def test_rate_links_ranks_hub_between_relevant_and_unrelated():
    relevant, hub, unrelated = rate_links(
        PRICE_OBJECTIVE, ("/a", "Subscription prices"), ("/b", "Plan du site"), ("/c", "Our history")
    )
    assert relevant > hub > 50 > unrelated


def test_rate_links_zeroes_unsupported_files_and_demotes_translations():
    image, translation, other = rate_links(
        PRICE_OBJECTIVE, ("/prices.png", "Prices"), ("/de/start", "de"), ("/en/jobs", "Jobs")
    )
    assert image == 0 < translation < other


def test_rate_links_finds_relevant_url_in_sitemap():
    ratings = rate_links(
        PRICE_OBJECTIVE, *[(f"/news/harvest-{n}", "") for n in range(900)], ("/subscription-prices", "")
    )
    assert ratings[-1] > max(ratings[:-1])
    assert min(ratings) > 0


def test_rate_links_penalizes_similar_links_only_for_text_objectives():
    links = [(f"/release-{n}", f"Release 1.{n}") for n in range(20)]
    text_ratings = rate_links(Objective(goal="releases"), *links)
    record_ratings = rate_links(Objective(goal="releases", fields={"version": "its number"}), *links)
    assert max(text_ratings) == max(record_ratings)
    assert min(text_ratings) < min(record_ratings) - 1


def test_rank_passages_finds_table_in_long_page_and_quotes_verbatim():
    page = make_page(
        f"<nav><a href='/x'>How much does a subscription cost?</a></nav>"
        f"<main>{FILLER_HTML}<h2>Subscriptions</h2>"
        "<table><tr><th>Plan<th>Monthly price<tr><td>Basic<td>$5<tr><td>Team<td>$20</table></main>"
    )
    passages = load_model().rank_passages(PRICE_OBJECTIVE, page)
    assert passages[0].data.startswith("Subscriptions\nPlan: Basic; Monthly price: $5")
    assert "$5" in passages[0].quote
    assert all(line in page.text for passage in passages for line in passage.quote.split("\n"))
    assert passages[0].score >= 50 > passages[1].score
    assert not any("How much" in passage.data for passage in passages if passage.score >= 50)


def test_rank_passages_finds_footer_with_equal_text_on_all_pages():
    footer = "<div id=footer><a href=/a>About</a><p>A subscription costs $5 a month.</div>"
    pages = [make_page(f"<main><h2>{name}</h2>{FILLER_HTML}</main>{footer}") for name in ("Tea", "Cups")]
    texts = [load_model().rank_passages(PRICE_OBJECTIVE, page)[0].data for page in pages]
    assert texts == ["A subscription costs $5 a month."] * 2


def test_rank_passages_prefers_answer_to_link_that_repeats_goal():
    contents_page = make_page("<h2>Questions</h2><ul><li><a href='/a'>What a subscription costs</a></ul>")
    answer_page = make_page("<h2>Questions</h2><p>A subscription costs $5 a month.</p>")
    assert (
        load_model().rank_passages(PRICE_OBJECTIVE, answer_page)[0].score
        > load_model().rank_passages(PRICE_OBJECTIVE, contents_page)[0].score
    )


def test_rank_passages_expands_within_section_and_drops_duplicates():
    introduction = "The cost of a subscription depends on the plan that is chosen at the start. " * 5
    section = f"<p>{introduction}</p><p>Basic is $5.</p>"
    passages = load_model().rank_passages(
        PRICE_OBJECTIVE, make_page(f"<h2>Plans</h2>{section}<h2>Our plans</h2>{section}{FILLER_HTML}")
    )
    assert passages[0].data.endswith("Basic is $5.")
    assert sum(1 for passage in passages if "$5" in passage.data) == 1


def test_rank_passages_finds_answer_in_another_language():
    page = make_page(f"{FILLER_HTML}<h2>Tarifs</h2><p>L'abonnement coûte 5 € par mois.</p>")
    assert "5 €" in load_model().rank_passages(PRICE_OBJECTIVE, page)[0].data


@pytest.mark.parametrize("body", ["", "<h1>Only a heading</h1>", "<p>\u200b</p>", "<p>" + "x" * 200_000])
def test_rank_passages_bounds_results_for_degenerate_pages(body):
    assert all(
        len(passage.data) <= 1200 and 0 < passage.score < 100
        for passage in load_model().rank_passages(PRICE_OBJECTIVE, make_page(body))
    )


def test_score_texts_accepts_any_text_from_any_thread():
    texts = ["A subscription is $5 a month.", "The yard has a pear tree.", "", "</s><pad>", "word " * 50_000]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: load_model().score_texts(PRICE_OBJECTIVE, texts), range(4)))
    assert all(best >= 50 > max(rest) and min(rest) > 0 for best, *rest in results)
    assert load_model().score_texts(PRICE_OBJECTIVE, []) == rate_links(PRICE_OBJECTIVE) == []


def test_rate_links_prefers_search_result_and_demotes_page_source():
    links = [Link(f"{SITE}/n7", "Note 7", search_score=1), Link(f"{SITE}/n8", "Note 8")]
    result, other = load_model().rate_links(PRICE_OBJECTIVE, [LinkInput(link) for link in links])
    assert result > 50 > other
    page, source = rate_links(
        PRICE_OBJECTIVE, ("/prices.html", "Prices"), ("/_sources/prices.rst.txt", "Prices")
    )
    assert page > 2 * source


@pytest.mark.parametrize(
    ("sentence", "is_penalized"), [("A subscription is cheap.", True), ("A subscription is $12.", False)]
)
def test_rank_passages_penalizes_passage_without_the_requested_number(sentence, is_penalized):
    (passage,) = load_model().rank_passages(PRICE_OBJECTIVE, make_page(f"<p>{sentence}</p>"))
    (plain_score,) = load_model().score_texts(PRICE_OBJECTIVE, [passage.data])
    assert (passage.score < plain_score - 2.5) is is_penalized


def test_rank_passages_returns_whole_passage_for_a_matching_sentence():
    paragraph = "The yard has a bench under an old tree. " * 14 + "A subscription costs $12 a month."
    best = load_model().rank_passages(
        PRICE_OBJECTIVE, make_page(f"{FILLER_HTML}<h2>Notes</h2><p>{paragraph}")
    )[0]
    assert paragraph in best.data
    assert best.score > 60


def test_rank_passages_finds_option_by_its_exact_name():
    names = [
        f"{first}_{second}_limit"
        for first in ("read", "write", "open")
        for second in ("file", "pipe", "sock")
    ]
    options = "".join(f"<h2>{name}</h2><p>The default is {size}.</p>" for size, name in enumerate(names, 10))
    objective = Objective(goal="What is the default of write_sock_limit?")
    best = load_model().rank_passages(objective, make_page(options))[0]
    assert best.data == "write_sock_limit\nThe default is 15."


def test_rate_links_prefers_link_whose_description_matches():
    links = [
        Link(f"{SITE}/m1", "mod_a", context="mod_a: Lists the price of each subscription"),
        Link(f"{SITE}/m2", "mod_b", context="mod_b: Compresses log files"),
    ]
    described, other = load_model().rate_links(PRICE_OBJECTIVE, [LinkInput(link) for link in links])
    assert described > 50 > other
