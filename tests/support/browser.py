"""Helpers for tests that render pages in a real Chromium."""

import json

from lxml import html

from tests.support.fetchers import open_fetcher
from tests.support.site import MockResponse

HELPER_SCRIPT = """
const show = text => document.body.append(` [${text}]`);
const load = (url, options) => fetch(url, options).then(r => r.text()).then(show, () => show('refused'));
const card = n => `<div class=card><h2>Item ${n}</h2><span>$${n % 7}</span></div>`;
const cards = (start, end) => Array.from({length: end - start}, (_, i) => card(start + i)).join('');
"""
CORS = {"Access-Control-Allow-Origin": "*"}


def make_app_html(script, markup=""):
    return f"<!DOCTYPE html><html><body>{markup}<script>{HELPER_SCRIPT}{script}</script></body></html>"


def make_script(code):
    return MockResponse(code, headers={"Content-Type": "text/javascript", **CORS})


def make_json(value):
    return MockResponse(json.dumps(value), headers={"Content-Type": "application/json", **CORS})


def accept_preflights(site):
    """Make `site` answer OPTIONS from its routes."""
    handler = site._server.RequestHandlerClass
    site._server.RequestHandlerClass = type("PreflightHandler", (handler,), {"do_OPTIONS": handler.do_GET})


def list_item_numbers(response):
    """Return the number of each `card` in the rendered `response`, in order."""
    return [int(title.text.split()[1]) for title in html.fromstring(response.body).cssselect(".card h2")]


async def render_page(site, *allowed_sites, path="/", **settings):
    async with open_fetcher(site, *allowed_sites, render="always", **settings) as fetcher:
        return await render_url(fetcher, site.make_url(path))


async def render_url(fetcher, url):
    return await fetcher.render(await fetcher.get(url))
