"""Writing records and evidence to the store, with selectors and no model."""

from tests.pipeline.helpers import SELECTOR_OBJECTIVE, SEQUENTIAL_CRAWL
from tests.support.objectives import get_plan_names, make_pricing_page, make_spec
from tests.support.site import make_page
from trailhound.pipeline.objective_updates import ObjectiveUpdateBuilder


async def test_records_with_same_key_merge_and_records_without_key_count_separately(crawls, serve):
    home = make_page("Home", "/a", "/b", body="<p><b>Basic</b></p>")
    site = serve({"/": home, "/a": make_pricing_page("A", Basic=12), "/b": make_pricing_page("B", Basic=99)})
    keyed = {**SELECTOR_OBJECTIVE, "name": "keyed", "key": "plan"}
    has_price = {**keyed, "name": "priced", "done_when_record": {"required": ["price"]}}
    result, records = await crawls.run(
        make_spec(site, None, SELECTOR_OBJECTIVE, keyed, has_price, **SEQUENTIAL_CRAWL)
    )
    assert {name: progress["items"] for name, progress in result["objectives"].items()} == {
        "plans": 3,
        "keyed": 1,
        "priced": 1,
    }
    assert result["objectives"]["priced"]["stop_reason"] == "met"
    for record in records[3:]:
        assert (
            record.data
            == result["evidence"][record.objective][0]["data"]
            == {"plan": "Basic", "price": "$12"}
        )
        assert (record.url, record.filled_from[0].url) == (site.make_url(), site.make_url("/a"))


async def test_failed_write_leaves_no_evidence_and_retry_counts_once(crawls, serve, monkeypatch):
    write_records, failures = ObjectiveUpdateBuilder.write_records, [RuntimeError("transient write failure")]

    def write_then_fail(self, session, page_records):
        result = write_records(self, session, page_records)
        if failures:
            raise failures.pop()
        return result

    monkeypatch.setattr(ObjectiveUpdateBuilder, "write_records", write_then_fail)
    site = serve(
        {
            "/": lambda request: (
                make_pricing_page("Home", Lost=1) if failures else make_pricing_page("Home", Kept=2)
            )
        }
    )
    result, records = await crawls.run(make_spec(site, None, SELECTOR_OBJECTIVE, follow="none"))
    assert (
        get_plan_names(records)
        == [record["data"]["plan"] for record in result["evidence"]["plans"]]
        == ["Kept"]
    )
    assert result["objectives"]["plans"]["items"] == 1


async def test_huge_non_ascii_records_are_stored_within_payload_limit(crawls, serve):
    rows = "".join(f"<p><b>犬{n}</b> {'🐕' * 450}</p>" for n in range(130))
    path = "/" + "long" * 400
    site = serve({path: make_page("Home", body=f"<p><b>{'🐕' * 600_000}</b></p>{rows}")})
    objectives = [{**SELECTOR_OBJECTIVE, "name": f"plans {n}", "target_items": 131} for n in range(16)]
    crawl = await crawls.start(make_spec(site, None, *objectives, follow="none", seeds=[site.make_url(path)]))
    result = await crawl.result()
    for name, progress in result["objectives"].items():
        assert (progress["stop_reason"], progress["items"], progress["evidence_omitted"]) == (
            "target_items",
            131,
            True,
        )
        assert result["evidence"][name]
    assert len(list(crawl.records("plans 15"))) == 131
    history = await crawls.client.get_workflow_handle(crawl.id).fetch_history()
    assert max(event.ByteSize() for event in history.events) < 1_300_000


async def test_records_of_two_crawls_of_same_pages_are_separate(crawls, serve):
    site = serve(
        {"/": make_page("Home", "/a", body="<b>one</b><i>two</i>"), "/a": make_page("A", body="<i>three</i>")}
    )
    texts_by_tag = {}
    for tag in "bi":
        objective = {"goal": tag, "selectors": {"each": tag, "fields": {"text": ":scope"}}}
        _, records = await crawls.run(
            {"seeds": [site.make_url()], "objectives": [objective], "follow": "all"}, tag
        )
        texts_by_tag[tag] = [record.data["text"] for record in records]
    assert texts_by_tag == {"b": ["one"], "i": ["two", "three"]}
