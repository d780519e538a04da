import pytest

from trailhound.models.local.link_features import build_link_label, is_translation, is_unsupported_file
from trailhound.web.html.types import Link

SITE = "https://example.com"


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("/docs/limits.html", "12.3. Limits", "Limits (docs)"),
        ("/pricing/index.html", "Pricing", "Pricing"),
        ("/caf%C3%A9-menu", "", "café menu"),
        ("/post/9f86d081884c7d659a2f/release-notes", "More", "More (post release notes)"),
        ("/", "", ""),
    ],
)
def test_link_label_adds_words_found_only_in_url(path, text, expected):
    assert build_link_label(Link(SITE + path, text)) == expected


@pytest.mark.parametrize(
    ("context", "expected"), [("add: Stages files.", "add: Stages files."), ("Run add first.", "add")]
)
def test_link_label_includes_description_but_not_sentence(context, expected):
    assert build_link_label(Link(f"{SITE}/add", "add", context=context)) == expected


@pytest.mark.parametrize("path", ["/logo.PNG", "/dist/app-1.0.tar.gz?mirror=2"])
def test_is_unsupported_file_matches_images_and_archives(path):
    assert is_unsupported_file(SITE + path)


@pytest.mark.parametrize(
    "url",
    [f"{SITE}/report.pdf", f"{SITE}/wiki/File:Map.png", f"{SITE}/view?file=a.zip", "https://example.zip/"],
)
def test_is_unsupported_file_ignores_pages_that_mention_files(url):
    assert not is_unsupported_file(url)


@pytest.mark.parametrize(
    ("url", "source_url", "expected"),
    [
        (f"{SITE}/de/help.html", f"{SITE}/en/help.html", True),
        (f"{SITE}/pt-BR/index.html", f"{SITE}/", True),
        (f"{SITE}/help?lang=fr", f"{SITE}/help", True),
        ("https://ja.example.com/help", "https://www.example.com/help", True),
        (f"{SITE}/de/preise.html", f"{SITE}/de/help.html", False),
        (f"{SITE}/it/printers", f"{SITE}/departments", False),
    ],
)
def test_is_translation_requires_only_language_to_differ(url, source_url, expected):
    assert is_translation(url, source_url) is expected
