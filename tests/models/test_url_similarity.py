from trailhound.models.url_similarity import adjust_ratings
from trailhound.web.html.types import Link

SITE = "http://shop.test/"


def get_adjusted_ratings(links, with_records=(), without_records=(), source_path="", rating=40):
    """Return the adjusted ratings of `links`, which all start at `rating`. Paths are relative to SITE."""
    links = [Link(SITE + link) if isinstance(link, str) else link for link in links]
    with_records, without_records = (
        [SITE + path for path in paths] for paths in (with_records, without_records)
    )
    return adjust_ratings(
        links, [rating] * len(links), [SITE + source_path] * len(links), with_records, without_records
    )


def test_ratings_are_unchanged_without_history():
    assert get_adjusted_ratings(["", "a", "b/c?d=1"]) == [40, 40, 40]


def test_urls_similar_to_record_pages_are_boosted():
    item, post = get_adjusted_ratings(["item/brass-lamp", "blog/spring"], ["item/oak-desk", "item/rug"])
    assert item > 80 > post


def test_groups_differ_by_first_word_and_query_keys():
    release, other = get_adjusted_ratings(
        ["release-9-1.html", "index-types.html"], ["release-15.html", "release-15-2.html"]
    )
    assert release > other + 20
    item, cart = get_adjusted_ratings(
        ["shop.php?item=9", "shop.php?cart=9"], ["shop.php?item=1", "shop.php?item=2"]
    )
    assert item > cart + 20


def test_slugs_in_root_directory_form_a_group():
    item, post = get_adjusted_ratings(
        ["brass-lamp", "blog/spring"], ["oak-desk", "blue-rug", "mini-clock"], ["about"]
    )
    assert item > post + 10


def test_slugs_as_directories_form_a_group():
    with_records = ["all/lamp_1/index.html", "all/oak-desk_2/index.html"]
    item, post = get_adjusted_ratings(["all/rug_3/index.html", "blog/spring/index.html"], with_records)
    assert item > 80 > post


def test_group_without_records_is_demoted_but_stays_above_zero():
    (after_two,) = get_adjusted_ratings(["tag/new"], ["item/1"], ["tag/a", "tag/b"])
    after_many, unvisited = get_adjusted_ratings(
        ["tag/new", "help/new"], ["item/1"], [f"tag/{n}x" for n in range(500)]
    )
    assert 0 < after_many < after_two
    assert after_many < unvisited


def test_next_page_of_page_with_records_is_boosted():
    links = [Link(SITE + "feed/more?after=x", is_next=True)]
    assert get_adjusted_ratings(links, ["shop/a", "shop/b"], source_path="shop/a", rating=5)[0] > 90
    assert get_adjusted_ratings(links, ["shop/a", "shop/b"], source_path="blog", rating=5)[0] < 50


def test_pagination_of_hub_without_records_is_boosted():
    links = ["item/3", "item/4", "item/5", Link(SITE + "all?page=31", "31")]
    without_records = [f"all?page={n}" for n in range(31)]
    assert (
        get_adjusted_ratings(
            links, ["item/1", "item/2"], without_records, source_path="all?page=30", rating=5
        )[-1]
        > 90
    )


def test_rating_order_is_preserved_within_a_group():
    links = [Link(SITE + "item/8"), Link(SITE + "item/9")]
    low, high = adjust_ratings(links, [0, 100], [SITE] * 2, [SITE + "item/1"], [])
    assert 0 < low < high <= 100


def test_large_unvisited_group_does_not_outrank_other_links():
    *manual, archive = get_adjusted_ratings(
        [*(f"manual/{n}x" for n in range(100)), "archive"], ["news/a", "news/b", "news/c"]
    )
    assert sum(1 for rating in manual if rating >= archive) == 1
