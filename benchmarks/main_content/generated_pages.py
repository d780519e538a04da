"""Generates training pages of kinds that the data sets lack: link lists, tables, price cards and manuals.

The words are random, because no feature depends on a word of the text.
"""

import random
import string
from collections.abc import Callable

_LATIN = string.ascii_lowercase
_ALPHABETS = [_LATIN] * 4 + ["абвгдежзиклмнопрстуя", "".join(map(chr, range(0x4E00, 0x4F00)))]


class _PageGenerator:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._alphabet = self._random.choice(_ALPHABETS)
        self._is_cjk = self._alphabet is _ALPHABETS[-1]
        self._uses_html5 = self._random.random() < 0.65
        self._naming = self._random.choice(["semantic", "semantic", "semantic", "opaque"])
        self._classes: dict[str, str] = {}

    def make_page(self) -> tuple[str, str]:
        choose, chance = self._random.choice, self._random.random
        makers = [
            self._make_link_list,
            self._make_link_list,
            self._make_table,
            self._make_price_cards,
            self._make_dishes,
            self._make_manual_section,
            self._make_manual_section,
            self._make_questions,
            self._make_teasers,
        ]
        primary = choose(makers)
        sections = [primary if chance() < 0.75 else choose(makers) for _ in range(choose([1, 1, 2, 3, 5]))]
        title_tag = choose(["h1", "h1", "h1", "h2"])
        content = f"<{title_tag}>{self._make_words(2, 6)}</{title_tag}>" + self._make_paragraphs(0, 2)
        for make_section in sections:
            section = (f"<h2>{self._make_words(1, 4)}</h2>" if chance() < 0.7 else "") + make_section()
            content += (
                self._wrap("section", "section block row group", section) if len(sections) > 3 else section
            )
        main = self._wrap("main", "content main page container body", content) if chance() < 0.85 else content
        header = self._make_links(1, 1) + self._wrap(
            "nav", "nav navbar menu mainmenu", self._make_links(4, 25)
        )
        columns = [self._wrap("div", "col column", self._make_links(3, 7)) for _ in range(choose([0, 1, 3]))]
        sidebar = self._wrap(
            "aside", "sidebar side toc", f"<h3>{self._make_words(1, 2)}</h3>{self._make_links(4, 30)}"
        )
        body = [
            self._wrap("header", "header top masthead", header),
            self._wrap("div", "wrapper layout", choose([main, main, sidebar + main, main + sidebar])),
            self._wrap("footer", "footer bottom", f"{''.join(columns)}<p>© {self._make_words(3, 12)}</p>"),
        ]
        if chance() < 0.4:
            notice = f"{self._make_paragraphs(1, 2)}<button>{self._make_words(1, 2)}</button>"
            body.insert(choose([0, 3]), f"<div class={choose(['cookie-notice', 'consent'])}>{notice}</div>")
        return f"<html><body>{''.join(body)}</body></html>", content

    def _make_link_list(self) -> str:
        return self._wrap(
            "div", "index list links toc archive directory", self._make_links(8, 70, max_words=6)
        )

    def _make_table(self) -> str:
        column_count, has_links = self._random.randint(2, 7), self._random.random() < 0.4
        header = "".join(f"<th>{self._make_words(1, 2)}</th>" for _ in range(column_count))

        def make_row() -> str:
            label = self._make_link(3) if has_links else self._make_words(1, 3)
            cells = "".join(f"<td>{self._random.randint(0, 9999) / 10}</td>" for _ in range(column_count - 1))
            return f"<tr><td>{label}</td>{cells}</tr>"

        return self._wrap(
            "table", "table data results stats", f"<tr>{header}</tr>{self._repeat(make_row, 4, 25)}"
        )

    def _make_price_cards(self) -> str:
        has_footers = self._random.random() < 0.4

        def make_card() -> str:
            features = self._repeat(lambda: f"<li>{self._make_words(2, 5)}</li>", 3, 7)
            header = self._wrap("header", "card-header plan-name", f"<h3>{self._make_words(1, 2)}</h3>")
            if has_footers:
                parts = f"<ul>{features}</ul><footer>{self._make_price()}</footer>"
            else:
                parts = f"{self._make_price()}<ul>{features}</ul>"
            return self._wrap("div", "card plan tier", header + parts)

        return self._wrap("div", "pricing plans grid cards", self._repeat(make_card, 3, 5))

    def _make_dishes(self) -> str:
        has_links, has_descriptions = self._random.random() < 0.6, self._random.random() < 0.5

        has_only_names = self._random.random() < 0.3

        def make_dish() -> str:
            if has_only_names:
                return self._wrap("div", "dish menu-item item", self._make_link(4))
            name = self._make_link(4) if has_links else self._make_words(1, 4)
            description = f"<p>{self._make_words(4, 12)}</p>" if has_descriptions else ""
            return self._wrap(
                "div", "dish menu-item item", f"<div>{name}</div>{description}{self._make_price()}"
            )

        dishes = (
            self._repeat(make_dish, 5, 20)
            if self._random.random() < 0.7
            else self._make_links(8, 30, max_words=4)
        )
        return self._wrap("div", "menu food-menu menu-list dishes", dishes)

    def _make_manual_section(self) -> str:
        def make_definition() -> str:
            return f"<dt><code>{self._make_words(1, 2)}</code></dt><dd>{self._make_words(3, 30)}</dd>"

        def make_step() -> str:
            return f"<li>{self._make_words(3, 20)} {self._make_link(2)}</li>"

        blocks = [
            self._make_paragraphs(1, 3),
            f"<h3>{self._make_words(1, 3)}</h3>{self._make_paragraphs(1, 1)}",
            f"<pre>{self._repeat(lambda: self._make_words(1, 6) + ';\n', 1, 10)}</pre>",
            f"<p>{self._make_words(2, 8)}:</p>{self._make_links(2, 10)}",
            f"<dl>{self._repeat(make_definition, 2, 8)}</dl>",
            self._wrap("div", "note admonition warning", self._make_paragraphs(1, 1)),
            f"<ol>{self._repeat(make_step, 2, 12)}</ol>",
        ]
        return blocks[0] + "".join(self._random.sample(blocks[1:], self._random.randint(2, 5)))

    def _make_questions(self) -> str:
        def make_question() -> str:
            summary = f"<summary>{self._make_words(4, 9)}?</summary>"
            return f"<details>{summary}{self._make_paragraphs(1, 1)}</details>"

        return self._repeat(make_question, 3, 10)

    def _make_teasers(self) -> str:
        def make_teaser() -> str:
            heading = f"<h3>{self._make_link(9)}</h3>"
            text = f"{heading}<div>{self._make_words(2, 4)}</div><p>{self._make_words(3, 25)}</p>"
            return self._wrap("article", "card post result job event", text)

        return self._wrap("div", "list results grid posts", self._repeat(make_teaser, 5, 20))

    def _wrap(self, tag: str, class_choices: str, markup: str) -> str:
        """Return `markup` in a `tag` (or a `div`), with the page's choice among `class_choices`."""
        if class_choices not in self._classes:
            opaque_name = "".join(self._random.choices(_LATIN, k=6))
            semantic_name = self._random.choice(class_choices.split())
            is_opaque = self._naming == "opaque" and self._uses_html5
            self._classes[class_choices] = opaque_name if is_opaque else semantic_name
        tag = tag if self._uses_html5 or tag == "table" else "div"
        return f"<{tag} class={self._classes[class_choices]}>{markup}</{tag}>"

    def _make_price(self) -> str:
        template = self._classes.setdefault(
            "currency", self._random.choice(["${}", "{} €", "{} kr", "{}.50"])
        )
        return self._wrap("div", "price amount cost", template.format(self._random.randint(3, 500)))

    def _make_links(self, minimum: int, maximum: int, *, max_words: int = 2) -> str:
        return f"<ul>{self._repeat(lambda: f'<li>{self._make_link(max_words)}</li>', minimum, maximum)}</ul>"

    def _make_link(self, max_words: int) -> str:
        return f"<a href=/{self._random.randrange(10**6)}>{self._make_words(1, max_words)}</a>"

    def _make_paragraphs(self, minimum: int, maximum: int) -> str:
        return self._repeat(lambda: f"<p>{self._make_words(6, 60)}.</p>", minimum, maximum)

    def _make_words(self, minimum: int, maximum: int) -> str:
        lengths = [2] if self._is_cjk else range(3, 9)
        words = [
            "".join(self._random.choices(self._alphabet, k=self._random.choice(lengths)))
            for _ in range(self._random.randint(minimum, maximum))
        ]
        return ("" if self._is_cjk else " ").join(words)

    def _repeat(self, make_markup: Callable[[], str], minimum: int, maximum: int) -> str:
        return "".join(make_markup() for _ in range(self._random.randint(minimum, maximum)))


def generate_page(seed: int) -> tuple[str, str]:
    """Return the markup of a page, and that of its main content."""
    return _PageGenerator(seed).make_page()
