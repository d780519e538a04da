"""Generated shops in many layouts, with the expected records of each page."""

import random

PRODUCT_TYPES = ["lamp", "desk", "chair", "kettle", "shelf", "mirror", "rug", "clock"]
STYLES = [
    "Brass",
    "Oak",
    "Folding",
    "Tall corner",
    "Baker's",
    "Nordic",
    "Mini",
    "Hand-woven",
    "Blue and white",
]


def generate_products(seed):
    rng = random.Random(seed)
    names = rng.sample([f"{style} {product_type}" for style in STYLES for product_type in PRODUCT_TYPES], 36)
    return [
        {
            "name": name,
            "price": f"${rng.randint(5, rng.choice([99, 2500])):,}.{rng.choice(['00', '50', '99'])}",
            "sku": f"{rng.choice('ABCK')}X-{1000 + index}",
            "colour": rng.choice(["red", "green", "dark grey", None]),
            "link": f"http://shop.test/item/{index}",
            "tags": rng.sample(["home", "garden", "gift", "eco"], rng.randint(1, 3)),
            "on_sale": rng.random() < 0.25,
            "group": f"Aisle {'ABCDEFGHI'[index // 4]}",
            "index": index,
        }
        for index, name in enumerate(names)
    ]


def render_page(title, main_html):
    return f"""<html lang="en"><head><title>{title} | Corner Shop</title></head><body>
    <header><nav><ul><li><a href="/">Home</a></li><li><a href="/about">About us</a></li></ul></nav></header>
    <main>{main_html}</main>
    <footer><ul><li><a href="/terms">Terms</a></li></ul>
    <p>Free delivery from <span class="price">$50.00</span></p>
    </footer></body></html>"""


def render_optional(markup, value):
    return markup.format(value) if value else ""


def render_card(product):
    old_price = '<span class="was">$3,000.00</span>' if product["on_sale"] else ""
    advert = (
        '<div class="card"><h3>Join the club</h3><form></form></div>' if product["index"] % 9 == 4 else ""
    )
    return f"""<div class="col"><div class="card {"sale" if old_price else ""} item-{product["index"]}">
      <a href="/item/{product["index"]}"><img src="/{product["index"]}.png" alt="{product["name"]}"></a>
      <div class="body"><h3><a href="/item/{product["index"]}">{product["name"]}</a></h3>
      {old_price}<span class="price">{product["price"]}</span>
      {render_optional('<p class="colour">{}</p>', product["colour"])}
      <ul>{"".join(f"<li>{tag}</li>" for tag in product["tags"])}</ul></div></div></div>
      <div class="col">{advert}</div>"""


def render_truncated_card(product):
    link_text = product["name"] if len(product["name"]) < 16 else product["name"][:12] + "..."
    index = product["index"]
    return f"""<li><article><h3><a href="/item/{index}" title="{product["name"]}">{link_text}</a></h3>
      <p>{product["price"]}</p><p>In stock</p></article></li>"""


def render_labelled_card(product):
    return f"""<div><h3>{product["name"]}</h3>{render_optional("<p><b>Colour:</b> {}</p>", product["colour"])}
      <p><b>Price:</b> {product["price"]}<br><b>Code:</b> {product["sku"]}</p></div>"""


def render_table_row(product):
    divider = f'<tr><td colspan="4">{product["group"]}</td></tr>' if product["index"] % 4 == 0 else ""
    return f"""{divider}<tr class="{"odd" if product["index"] % 2 else "even"}"><td>{product["sku"]}</td>
      <td><a href="/item/{product["index"]}">{product["name"]}</a></td>
      <td>{product["colour"] or ""}</td><td>{product["price"]}</td></tr>"""


def render_two_rows(product):
    index, name = product["index"], product["name"]
    return f"""<tr class="top"><td>{index + 1}.</td><td><a href="/item/{index}">{name}</a></td></tr>
      <tr><td></td><td><span class="cost">{product["price"]}</span> a piece</td></tr><tr class="gap"></tr>"""


def render_sibling_record(product):
    return f"""<h3>{product["name"]}</h3>{render_optional('<p class="colour">{}</p>', product["colour"])}
      <p>Costs {product["price"]}.</p>"""


def render_grouped_record(product):
    heading = f"<h2>{product['group']}</h2>" if product["index"] % 4 == 0 else ""
    return f'{heading}<div class="offer"><span>{product["name"]}</span> <span>{product["price"]}</span></div>'


TABLE_HEADER = "<tr><th>Code</th><th>Name</th><th>Colour</th><th>Price</th></tr>"
LIST_LAYOUTS = {
    "cards": ('<div class="grid">{}</div>', render_card, ["name", "price", "colour", "link", "tags"]),
    "truncated names": ("<ol>{}</ol>", render_truncated_card, ["name", "price"]),
    "labels": ("<div>{}</div>", render_labelled_card, ["name", "price", "sku", "colour"]),
    "table": (
        f"<table>{TABLE_HEADER}{{}}</table>",
        render_table_row,
        ["name", "sku", "colour", "price", "link"],
    ),
    "two rows": ("<table>{}</table>", render_two_rows, ["name", "price"]),
    "terms": (
        "<dl>{}</dl>",
        lambda product: f"<dt>{product['name']}</dt><dd>{product['price']}</dd>",
        ["name", "price"],
    ),
    "lines": (
        "<ul>{}</ul>",
        lambda product: f"<li>{product['name']} – {product['price']} ({product['sku']})</li>",
        ["name", "price", "sku"],
    ),
    "siblings": ("<div>{}</div>", render_sibling_record, ["name", "price", "colour"]),
    "groups": ("<div>{}</div>", render_grouped_record, ["name", "price", "group"]),
    "names alone": ('<ul class="stock">{}</ul>', lambda product: f"<li>{product['name']}</li>", ["name"]),
}


def render_class_detail(product):
    badge = '<span class="badge">Sale</span>' if product["on_sale"] else ""
    return f"""<div class="product product-{1000 + product["index"]}">{badge}<h1>{product["name"]}</h1>
      <div class="buy"><span class="price">{product["price"]}</span></div>
      {render_optional('<p class="colour">{}</p>', product["colour"])}
      </div><div class="related"><div class="tile"><h4>Gift card</h4><span class="price">$20.00</span>
      <p class="colour">gold</p></div>
      <div class="tile"><h4>Bag</h4><span class="price">$2.00</span></div></div>"""


def render_table_detail(product):
    colour_row = render_optional("<tr><th>Colour</th><td>{}</td></tr>", product["colour"])
    return f"""<h1>{product["name"]}</h1><table>{colour_row}
      <tr><th>Code</th><td>{product["sku"]}</td></tr><tr><th>Price</th><td>{product["price"]}</td></tr></table>"""


def render_terms_detail(product):
    colour_term = render_optional("<dt>色</dt><dd>{}</dd>", product["colour"])
    return f"""<h1>商品：{product["name"]}</h1><dl>{colour_term}
      <dt>価格</dt><dd>税込{product["price"]}です</dd><dt>品番</dt><dd>{product["sku"]}</dd></dl>"""


def render_prose_detail(product):
    sale = "<p>On sale this week.</p>" if product["on_sale"] else ""
    sentence = f"Order number {product['sku']} sells for {product['price']} with tax."
    return f"<h1>{product['name']}</h1>{sale}<p>{sentence}</p>"


DETAIL_LAYOUTS = {
    "classes": (render_class_detail, ["name", "price", "colour"]),
    "label table": (render_table_detail, ["name", "price", "sku", "colour"]),
    "japanese": (render_terms_detail, ["name", "price", "sku", "colour"]),
    "prose": (render_prose_detail, ["name", "price", "sku"]),
    "bare": (
        lambda product: f"<h1>{product['name']}</h1><p>{product['price']}</p><p>In stock</p>",
        ["name", "price"],
    ),
}

OTHER_PAGES = [
    "<h1>About us</h1><p>We have sold furniture since 1998, in three towns.</p><p>Come and see.</p>",
    "<h1>Terms</h1><p>Be kind.</p><ul><li>Pay in time</li><li>Returns – within a month (unused)</li></ul>",
    """<h1>Delivery</h1><table><tr><th>Zone</th><th>Carrier</th><th>Days</th><th>Fee</th></tr>
       <tr><td>EU</td><td><a href="/post">Post</a></td><td>3</td><td>$9.00</td></tr></table>""",
    """<h1>News</h1><div class="grid"><div class="col"><div class="card"><div class="body">
       <h3><a href="/news/1">We have moved</a></h3><p>Read on.</p></div></div></div></div>""",
    "<h1>Help</h1><dl><dt>Can I pay later?</dt><dd>Yes, within a month.</dd></dl>",
    "<h1>Questions</h1><div><h3>Do you deliver?</h3><p>We do.</p><h3>Where?</h3><p>Anywhere.</p></div>",
    """<h1>Blog</h1><ol><li><article><h3><a href="/b" title="Spring">Spring</a></h3>
       <p>May 4, 2021</p></article></ol>""",
]


def generate_shop(layout, seed):
    """Return `(html, expected records)` for each page of a shop with the given `layout`."""
    products = generate_products(seed)
    if layout in DETAIL_LAYOUTS:
        render, fields = DETAIL_LAYOUTS[layout]
        pages = [(render_page(product["name"], render(product)), [product]) for product in products]
    else:
        container, render, fields = LIST_LAYOUTS[layout]
        batches = [products[start : start + 12] for start in (0, 12, 24)]
        pages = [
            (render_page("Stock", "<h1>Stock</h1>" + container.format("".join(map(render, batch)))), batch)
            for batch in batches
        ]
    pages += [(render_page("Other", main_html), []) for main_html in OTHER_PAGES]
    return [
        (html, [{name: product[name] for name in fields} for product in page_products])
        for html, page_products in pages
    ]
