import pytest

from trailhound.frontier.url_filter import Candidate, UrlFilter, UrlGlobs
from trailhound.spec.frontier import FrontierSpec


def make_url_filter(**settings):
    url_filter = UrlFilter(
        FrontierSpec(**settings),
        predicates={"short": lambda candidate: len(candidate.url) < 30},
        scorers={"size": lambda candidate: 7},
    )
    url_filter.host_scope.add_host("www.a.example", "a.example")
    return url_filter


@pytest.mark.parametrize(
    ("settings", "url", "depth", "expected_reason"),
    [
        ({}, "http://a.example/", 1, None),
        ({}, "https://docs.a.example/", 1, None),
        ({}, "https://a.example:8443/", 1, "out_of_scope"),
        ({}, "https://nota.example/", 1, "out_of_scope"),
        ({}, "https://a.example.org/", 1, "out_of_scope"),
        ({"allow_hosts": ["B.example"]}, "https://x.b.example:8443/", 1, None),
        ({"allow_hosts": ["b.example"]}, "https://a.example/", 0, "out_of_scope"),
        ({"allow_hosts": ["b.example:81"]}, "http://b.example:82/", 1, "out_of_scope"),
        ({"include": ["/docs/*"]}, "https://a.example/docs/a/b", 1, None),
        ({"include": ["/docs/*"]}, "https://a.example/blog/docs/", 1, "not_included"),
        ({"include": ["/docs/*"]}, "https://a.example/", 0, None),
        ({"include": ["/docs/*"], "exclude": ["*.pdf"]}, "https://a.example/docs/a.pdf", 0, "excluded"),
        ({"predicates": ["short"]}, "https://a.example/a", 1, None),
        ({"predicates": ["short"]}, "https://a.example/" + "a" * 20, 1, "predicate_short"),
        ({"max_depth": 2}, "https://a.example/", 2, None),
        ({"max_depth": 2}, "https://a.example/", 3, "max_depth"),
        ({}, "https://a.example/" + "/".join(map(str, range(32))), 1, None),
        ({}, "https://a.example/" + "/".join(map(str, range(33))), 0, "trap_path_depth"),
        ({}, "https://a.example/" + "x/y/" * 4, 1, None),
        ({}, "https://a.example/" + "x/y/" * 5, 1, "trap_repeated_segment"),
        ({"traps": False}, "https://a.example/" + "x/" * 50, 1, None),
    ],
)
def test_get_rejection_reason_returns_first_failing_rule(settings, url, depth, expected_reason):
    assert (
        make_url_filter(**settings).get_rejection_reason(Candidate(url, depth, "default")) == expected_reason
    )


@pytest.mark.parametrize(
    ("glob", "is_match"),
    [
        ("https://a.example/*", True),
        ("a.example/caf*", True),
        ("/café menu?*", True),
        ("*?tag[]=*", True),
        ("/caf?*", False),
        ("/CAF*", False),
        ("menu*", False),
    ],
)
def test_url_globs_match_from_scheme_host_or_path(glob, is_match):
    assert UrlGlobs([glob]).match("https://a.example/caf%C3%A9%20menu?tag[]=1") == is_match


def test_compute_score_sums_weighted_scorers():
    url_filter = make_url_filter(
        score=[
            {"keywords": ["Plan", "price", "team"], "weight": 10},
            "shallow",
            {"name": "size", "weight": 2},
        ]
    )
    assert url_filter.compute_score(Candidate("https://a.example/plans/PRICE", 3, "default")) == 20 - 3 + 14


def test_get_tag_returns_first_matching_tag():
    url_filter = make_url_filter(tags={"news": "/news/*", "files": ["*.pdf", "*.txt"]})
    tags = [url_filter.get_tag("https://a.example" + path) for path in ("/news/a.pdf", "/a.txt", "/")]
    assert tags == ["news", "files", "default"]
