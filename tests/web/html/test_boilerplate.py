import pytest

from tests.support.documents import parse_markup


def get_block_texts(markup):
    return [block.text for block in parse_markup(markup).blocks]


def test_boilerplate_is_excluded_from_blocks():
    markup = """<header>Shop</header><nav>Home</nav><div class=top-menu><a href=/a>A</a><a href=/b>B</a></div>
        <h1>Pens<a href=#pens>¶</a></h1><p>Blue<aside>Offers</aside><div id=footer>Legal</div>"""
    assert get_block_texts(markup.replace("Blue", "Blue</p>")) == ["Pens", "Blue"]


@pytest.mark.parametrize(
    "markup",
    [
        "<div class=card><footer>KEPT</footer></div><div class=card><footer>$9</footer></div>",
        "<article><header>KEPT</header></article>",
        "<div class=menu><div>Soup</div><div>KEPT</div></div>",
        "<header><h1>Pens</h1><p>KEPT</p></header>",
        "<main>a</main><address>KEPT</address>",
        "<form><div>KEPT</div></form>",
        "<div class=sidebar><main>KEPT</main></div>",
        "<details><summary>Why?</summary>KEPT</details>",
        f"<header><div>KEPT</div><div>{'never closed ' * 60}</div>",
    ],
)
def test_boilerplate_excludes_content_with_similar_markup(markup):
    assert "KEPT" in get_block_texts(f"<p>Other text</p>{markup}")


def test_boilerplate_is_kept_if_page_has_only_navigation():
    assert get_block_texts("<nav><a href=/a>Chapter 1</a></nav>") == ["Chapter 1"]


def test_linked_dishes_in_main_are_kept_but_breadcrumbs_are_not():
    markup = """<main><div class=breadcrumb><a href=/>Home</a> <a href=/eat>Eat</a></div><h1>Lunch</h1>
        <div class=food-menu><p><a href=/soup>Soup</a><p><a href=/pie>Pie</a></div></main>"""
    assert get_block_texts(markup) == ["Lunch", "Soup", "Pie"]
