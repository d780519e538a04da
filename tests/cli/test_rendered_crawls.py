"""Rendering and `fetch.actions` through the `trailhound` command."""

import json
import threading

import psutil

from tests.support.browser import make_app_html, make_json, make_script
from tests.support.command import BackgroundCommand, read_records, run_trailhound, wait_until_sync
from tests.support.site import MockSite, make_page

OBJECTIVE = {"goal": "lamps", "selectors": {"each": ".card", "fields": {"name": "h2"}}}
INTRO = "<h1>Lamps</h1><p>All our lamps.</p><div id=list></div>"


def write_spec(directory, site, **fetch):
    spec = {"seeds": [site.make_url()], "objectives": [OBJECTIVE], "follow": "all", "model": None}
    (directory / "spec.json").write_text(json.dumps(spec | {"fetch": fetch}))
    return directory / "spec.json"


def read_names(path):
    return sorted(record["data"]["name"] for record in read_records(path))


def test_auto_renders_from_allowed_hosts_and_reports_the_rest(tmp_path):
    script = make_script("list.innerHTML = cards(0, 3); list.after(Object.assign(more, {hidden: false}))")
    with (
        MockSite({"/a.js": script}, host="127.0.0.2") as cdn,
        MockSite({"/a.js": script}, host="127.0.0.3") as private,
        MockSite() as site,
    ):
        site.routes = {
            path: make_app_html("", f"{INTRO}{markup}<script defer src={host.make_url('/a.js')}></script>")
            for path, host, markup in (
                ("/", private, "<nav><a href=/shop>Shop</a></nav>"),
                ("/shop", cdn, f"<button id=more hidden>Load more</button><a href={cdn.make_url()}>CDN</a>"),
            )
        }
        spec_path, output_path = write_spec(tmp_path, site, render="auto"), tmp_path / "out.jsonl"
        environment = {"TRAILHOUND_ALLOW_PRIVATE": "127.0.0.2"}
        result = run_trailhound("crawl", "--spec", spec_path, "-o", output_path, env=environment)
        preview = run_trailhound("preview", site.make_url("/shop"), "--spec", spec_path, env=environment)
    assert read_names(output_path) == ["Item 0", "Item 1", "Item 2"]
    assert "render_private_address (1)" in result.stdout + result.stderr
    assert "unused_load_more (1)" in result.stdout + result.stderr
    assert "Item 2" in preview.stdout
    assert '"load more" button' in preview.stdout
    assert (private.log, set(cdn.pages)) == ([], {"/a.js"})


def test_crawl_killed_between_clicks_gives_each_record_once(tmp_path):
    is_interrupted, is_killed = threading.Event(), threading.Event()

    def handle_api(request):
        if request.path == "/api?offset=110" and not is_killed.is_set():
            is_interrupted.set()
            is_killed.wait(60)
        return make_json([])

    script = """let n = %d; list.innerHTML = cards(n, n += 5); more.onclick = () => fetch('/api?offset=' + n)
        .then(() => { list.innerHTML = cards(n, n += 5); more.disabled = n %% 100 == 15 })"""
    routes = {f"/{n}": make_app_html(script % n, f"{INTRO}<button id=more>Next</button>") for n in (0, 100)}
    with MockSite({"/": make_page("Home", *routes), **routes, "*": handle_api}) as site:
        spec_path = write_spec(tmp_path, site, actions=[{"click": "#more", "repeat": True}])
        arguments = ("crawl", "--spec", spec_path, "-o", tmp_path / "out.jsonl")
        with BackgroundCommand(*arguments) as command:
            command.wait_until(is_interrupted.is_set)
            children = psutil.Process(command.process.pid).children(recursive=True)
            browsers = [child for child in children if "chrom" in child.name()]
        is_killed.set()
        run_trailhound(*arguments)
    assert read_names(tmp_path / "out.jsonl") == sorted(f"Item {n}" for n in [*range(15), *range(100, 115)])
    assert browsers
    wait_until_sync(lambda: not any(map(is_alive, browsers)))


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
