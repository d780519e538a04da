"""Runs the documentation's Python code and validates its specs.

A page's `python` blocks run in order as one program, in which `https://example.com/` is the demo site and
every model is scripted. A `json`, `yaml` or `toml` block must be a valid objective if it has a `goal`, and
otherwise a valid spec, in which `seeds` may be omitted. The exceptions are an MCP client configuration, and
a block with a label after its language, such as `python fragment` or `json output`: that is neither run nor
validated.
"""

import ast
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple, get_args

import pytest
from pydantic import BaseModel

from tests.support.model_server import ModelServer
from trailhound.demo import serve_demo_site
from trailhound.errors import InputError
from trailhound.spec import CrawlSpec, parse_spec
from trailhound.spec.files import load_spec_file

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE_PATTERN = re.compile(r"^ *```(\w+)([^\n]*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


class CodeBlock(NamedTuple):
    language: str
    label: str
    text: str


def find_blocks(page, *languages):
    return [
        CodeBlock(language, label.strip(), textwrap.dedent(text))
        for language, label, text in FENCE_PATTERN.findall(page.read_text())
        if language in languages
    ]


def parametrize_pages(*languages):
    """Parametrize a test with each page that has a code block in one of `languages`."""
    pages = [page for page in PAGES if find_blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def extract_plans(call):
    rows = re.finditer(r"(Basic|Grower|Nursery)\b.*?\$(\d+)", call.text)
    return [{"name": row[1], "price": int(row[2])} for row in rows]


def validate_spec_block(block, directory):
    """Raise InputError unless `block` is a valid spec or objective, or an MCP client configuration."""
    path = directory / f"block.{block.language}"
    path.write_text(block.text)
    document = load_spec_file(path)
    if document.keys() == {"mcpServers"}:
        return
    if "goal" in document:
        document = {"objectives": [document], "model": ModelServer.model}
    parse_spec({"seeds": ["https://example.com/"], **document})


@parametrize_pages("python")
def test_python_blocks_run(page, tmp_path):
    blocks = find_blocks(page, "python")
    for block in blocks:
        compile(block.text, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    program = "\n".join(block.text for block in blocks if not block.label)
    with serve_demo_site() as url, ModelServer(extract=extract_plans, judge=lambda call: True) as model:
        script = tmp_path / "page.py"
        script.write_text(re.sub(r"https://example\.com/?", url, program))
        subprocess.run(
            [sys.executable, script], cwd=tmp_path, env=os.environ | model.env, check=True, timeout=200
        )


@parametrize_pages("json", "yaml", "toml")
def test_spec_blocks_are_valid(page, tmp_path):
    for block in find_blocks(page, "json", "yaml", "toml"):
        if not block.label:
            validate_spec_block(block, tmp_path)


def test_validate_spec_block_rejects_misspelled_only_key(tmp_path):
    with pytest.raises(InputError, match="fronteir"):
        validate_spec_block(CodeBlock("json", label="", text='{"fronteir": {}}'), tmp_path)


def iter_spec_keys(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from iter_spec_keys(field.annotation)
    for argument in get_args(annotation):
        yield from iter_spec_keys(argument)


def test_spec_reference_documents_every_key():
    documented_keys = set(re.findall(r"`(\w+)`", (ROOT / "docs/spec.md").read_text()))
    assert set(iter_spec_keys(CrawlSpec)) - documented_keys == set()


def find_relative_links(page):
    """Return the target path and the fragment of each relative link in `page`."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / path).resolve() if path else page, fragment) for path, fragment in links]


def find_heading_anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE_PATTERN.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_relative_links_resolve():
    broken_links = [
        (page.name, target.name, fragment)
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for target, fragment in find_relative_links(page)
        if not target.exists() or (fragment and fragment not in find_heading_anchors(target))
    ]
    assert broken_links == []


def test_readme_links_every_page():
    readme, *manual_pages = PAGES
    linked_paths = {target for target, _ in find_relative_links(readme)}
    assert {page.resolve() for page in manual_pages} - linked_paths == set()
