import jsonschema
import pytest

from tests.models.generative.samples import PLANS_OBJECTIVE, REFUNDS_OBJECTIVE, make_page
from tests.support.documents import parse_markup
from tests.support.model_server import find_records
from trailhound.models.generative.extraction_task import create_extraction_tasks
from trailhound.spec import Objective


async def test_prompt_for_filtered_blocks_has_headings_and_footer(server, model, budget):
    page = make_page(
        "<h1>Shop</h1><p>A long story about kettles.</p><h2>Plans</h2><p>Basic costs $5</p>",
        '<nav><a href="/j">Jobs</a> <a href="/b">Blog</a></nav>'
        '<footer><p>Sales desk: +1 555 010 0199</p><a href="mailto:help@shop.test">Write</a></footer>',
    )
    server.extract = find_records(r"(?P<desk>\w+ desk): (?P<phone>.+)")
    contacts = Objective(goal="find contacts", fields={"desk": "who", "phone": "number"})
    extraction = await model.extract_records(
        budget, contacts, page, [block for block in page.all_blocks if "story" not in block.text]
    )
    assert [record.data for record in extraction.records] == [
        {"desk": "Sales desk", "phone": "+1 555 010 0199"}
    ]
    sent_text = server.calls[0].text
    assert "Shop\nPlans\nBasic" in sent_text and "help@shop.test" in sent_text
    assert "story" not in sent_text and "Jobs Blog" in sent_text


async def test_prompt_has_link_urls_only_for_url_fields(server, model, budget):
    page = make_page('<ul><li><a href="/kettle">Kettle</a> costs $5</li></ul>')
    await model.extract_records(budget, PLANS_OBJECTIVE, page)
    server.extract = lambda _: [{"name": "Kettle", "url": "http://shop.test/kettle"}]
    url_objective = Objective(goal="list products", fields={"name": "name", "url": "its page"})
    assert len((await model.extract_records(budget, url_objective, page)).records) == 1
    assert "http" not in server.calls[0].text


@pytest.mark.parametrize(("line", "is_allowed"), [(0, False), (1, True), (2, True), (3, False)])
def test_reply_schema_allows_only_line_numbers_in_prompt(line, is_allowed):
    (task,) = create_extraction_tasks(
        REFUNDS_OBJECTIVE, parse_markup("<p>Refunds take a week.<p>Ask the desk."), None
    )
    validator = jsonschema.Draft202012Validator(task.build_prompt().reply_schema)
    assert validator.is_valid({"records": [{"lines": [line], "score": 50}]}) == is_allowed
