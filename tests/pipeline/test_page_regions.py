from tests.support.command import run_trailhound, run_trailhound_json
from tests.support.site import MockSite, make_page

MENU = """<title>Dinner</title><main><h1>Dinner</h1>
    <div class=food-menu><p><a href=#soup>Pumpkin soup</a><p><a href=#pie>Mushroom pie</a></div></main>"""
HERO = """<title>Oak Desk</title><header class=hero><h1>Oak Desk</h1><p>$329</p><button>Buy now</button>
    </header><main><p>A solid desk.</p></main>"""


def test_crawl_exports_linked_dishes_and_reads_price_in_hero_header(tmp_path):
    with MockSite({"/": make_page("Home", "/menu", "/desk"), "/menu": MENU, "/desk": HERO}) as site:
        run_trailhound("crawl", site.make_url(), "-o", "pages/", cwd=tmp_path)
        preview = run_trailhound_json(
            *("preview", site.make_url("/desk"), "--goal", "list the products"),
            *("--field", "name:product name", "--field", "price:price"),
        )
    (menu_path,) = tmp_path.glob("pages/*/menu-*.md")
    assert "[Pumpkin soup](" in menu_path.read_text()
    assert "[Mushroom pie](" in menu_path.read_text()
    (objective,) = preview["objectives"].values()
    (record,) = objective["records"]
    assert record["data"] == {"name": "Oak Desk", "price": "$329"}
