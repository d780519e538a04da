import pytest
from markdown_it import MarkdownIt

from trailhound.progress import create_initial_progress
from trailhound.workflows.ui_details import describe_progress


def make_progress(text):
    objective = {"stop_reason": "met", "items": 1200, "judge_reason": text}
    text_fields = {"reading": text, "error": text, "model_error": text, "causes": {text: 2}}
    return {**create_initial_progress(), **text_fields, "objectives": {text: objective}}


def test_describe_progress_includes_state_objectives_and_errors():
    details = describe_progress(make_progress("x")).replace("` ", "").replace(" `", "")
    for expected in ("**Running**. Pages: 0 fetched", "1,200 records", "met", "Pages not read: 2", "Error:"):
        assert expected in details


@pytest.mark.parametrize("text", ["![a](/b) <b>c</b>", "`[a](/b)`", "``", "a\n\n# b", "a\\", "\r- b"])
def test_describe_progress_does_not_render_page_text_as_markdown(text):
    def parse_token_types(text):
        tokens = MarkdownIt().parse(describe_progress(make_progress(text)))
        return [(token.type, [child.type for child in token.children or ()]) for token in tokens]

    assert parse_token_types(text) == parse_token_types("plain")
