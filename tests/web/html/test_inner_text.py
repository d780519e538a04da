"""Compares the words of a page's text with those of Chromium's `innerText`."""

import shutil

from playwright.async_api import async_playwright

from tests.support.documents import parse_markup

PAGES = [
    "<h1>Ti<b>t</b>le</h1>loose<p>one<br>two</p>tail<hr>after<address>Main St</address>",
    "<p>un<i>believ</i>able <a href=/a>link</a>ed, a&nbsp;b long<wbr>word</p>",
    "<ul><li>a<ul><li>b</ul>c<li>d</ul><dl><dt>term<dd>value</dl>",
    "<table><caption>Cap</caption><tr><th>A<th>B<tr><td>1<td>2<tr hidden><td>3<td>4</table>",
    "<figure><img alt=picture>pic<figcaption>caption</figcaption></figure>end",
    "<fieldset><legend>Who</legend>name <input value=typed> rest</fieldset>",
    "<select><option>Red<option>Green<optgroup label=More><option>Blue</select>",
    "<pre>a\n  b<span>c</span>\n<div>d</div><div>e</div></pre>",
    "<p>a<span hidden>b</span> c<span style='display:none'>d</span> <template>e</template>f",
    "<p>a</p><div hidden style='display:block'>shown</div>",
    "<p>a</p><div style='display:none;display:block'>shown</div>",
    "<p>a</p><div style='display:none!important;display:block'>gone</div>",
    "<p>a</p><div style='/* note */display : NONE'>gone</div>",
    "<p>a</p><div style='visibility:hidden'>gone <b>too</b></div>",
    "<div style='visibility:hidden'>gone <p>too <b style='visibility:visible'>shown</b> gone</p>too</div>",
    "<style>.x{visibility:hidden}.y{visibility:visible}</style><p class=x>gone <i class=y>shown <b>too</b>",
    "<p>a</p><div style='display:none;visibility:hidden'><b style='visibility:visible'>gone</b></div>",
    "<p>a</p><div hidden style='visibility:hidden'><b style='visibility:visible'>gone</b></div>",
    "<p>a</p><div style='content-visibility:hidden'>gone</div><div style='opacity:0'>fading</div>",
    "<p>a</p><div popover>gone</div><dialog>gone</dialog><dialog open>shown</dialog>",
    "<p>a</p><canvas>fallback</canvas><video>fallback</video><iframe>fallback</iframe>",
    "<p>a</p><datalist><option>gone</datalist>",
    "<p aria-hidden=true>shown</p><p inert>too</p><details open><summary>Why</summary>because</details>",
    "<span style='display:block'>one</span><span style='display:block'>two</span>",
    "<div style='display:inline'>to</div><div style='display:inline'>gether</div>",
    "<div style='display:flex;flex-direction:column'><span>show 2031</span><span>14 may</span></div>",
    "<div style='display:flex'><span>left</span><span>right</span>bare</div>",
    "<div style='display:grid'><a href=/a>one</a><a href=/b>two</a></div>",
    "<p>name<span style='float:right'>price</span></p><p>one<span style='position:absolute'>two</span>",
    "<span style='display:table-cell'>one</span><span style='display:table-cell'>two</span>",
    "<div style='display:flex'><div style='display:contents'><span>one</span><span>two</span></div></div>",
    "<style>.e span{display:block}</style><p class=e><span>one</span><span>two</span><p><span>a</span>b",
    "<style>.e>b{display:block}</style><p class=e><b>one</b>two<i><b>th</b>ree</i>",
    "<style>.x,#y{display:none}</style><p>a<p class='w x'>gone<p id=y>gone<p class=xx>shown",
    "<style>.x{display:none}p.x{display:block}</style><p class=x>shown</p><div class=x>gone</div>",
    "<style>.x{display:none}</style><p class=x style='display:block'>shown",
    "<style>.x{display:none!important}</style><p>a<p class=x style='display:block'>gone",
    "<style>@media print{.x{display:none}}/* .y{display:none} */</style><p class=x>one<p class=y>two",
    "<style media=print>.x{display:none}</style><p class=x>shown",
    "<style>.x{display:none}@media (min-width:9px){.x{display:block}}</style><p class=x>shown",
    "<style>.x::before{display:none}.y:hover{display:none}</style><p class=x>one<p class=y>two",
    "<style>.x:not(.on){display:none}</style><p class='x on'>shown",
    "<style>[data-off]{color:red}main .a .b{color:red}x-y{display:block}</style><x-y>one</x-y><x-y>two</x-y>",
    "<svg><title>icon</title><text y=9>one</text><text y=30>two</text></svg>",
    "<p>東京<span>都</span><span>庁</span> مرحبا<b>بك</b>",
    "<h2><span style='display:block'>one</span>two</h2><center>three</center><marquee>four</marquee>",
]


async def test_text_has_the_words_of_inner_text():
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await chromium.new_page()
        inner_texts = await page.evaluate(
            "pages => pages.map(html => { document.body.innerHTML = html; return document.body.innerText })",
            PAGES,
        )
        await chromium.close()
    expected = {markup: text.split() for markup, text in zip(PAGES, inner_texts, strict=True)}
    actual = {markup: parse_markup(f"<body>{markup}").text.split() for markup in PAGES}
    assert actual == expected
