import re
from pathlib import Path
from typing import get_args

import trailhound
from trailhound.progress import EndReason
from trailhound.report.messages import CAUSE_MESSAGES, END_REASON_MESSAGES, RULE_MESSAGES, describe_slug

PACKAGE_DIRECTORY = Path(trailhound.__file__).parent
CAUSE_PATTERN = (
    r"(?:FetchError\(|UnreadableError\(|"
    r'FetchStatus\(\s*(?:status=)?"(?:failed|skipped)",)\s*(?:cause=)?"(\w+)"'
)
RULE_PATTERN = r'(?:return|_push_within\(.*,|^[A-Z_]+ =) "(\w+)"\)?$'


def find_slugs(pattern, *globs):
    files = (file for glob in globs for file in PACKAGE_DIRECTORY.glob(glob))
    return {slug for file in files for slug in re.findall(pattern, file.read_text(), re.MULTILINE)}


def test_messages_cover_every_slug_in_the_source():
    slugs = find_slugs(CAUSE_PATTERN, "**/*.py") | find_slugs(
        RULE_PATTERN, "frontier/*.py", "engine/result_handlers.py", "pipeline/link_collector.py"
    )
    assert len(slugs) > 35
    assert slugs - {*RULE_MESSAGES, *CAUSE_MESSAGES, "redirect_seen"} == set()
    assert set(END_REASON_MESSAGES) == set(get_args(EndReason))


def test_messages_describe_compound_slugs():
    assert describe_slug("http_404") == "The server answered 404 Not Found."
    assert describe_slug("redirect_excluded").endswith(RULE_MESSAGES["excluded"])
    assert "'is_news'" in describe_slug("redirect_predicate_is_news")
    assert "layer" in describe_slug("http_only")
