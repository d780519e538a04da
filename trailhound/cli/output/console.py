"""Prints with `rich`: coloured and wrapped on a terminal, and as plain text otherwise."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.text import Text

_MAX_LINE_COLUMNS = 110
_MIN_TEXT_COLUMNS = 20


@dataclass
class IndentedText:
    """Renders `text` after a bold `prefix`, with later lines indented by the width of `prefix`."""

    prefix: str
    text: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = max(_MIN_TEXT_COLUMNS, min(console.width, _MAX_LINE_COLUMNS) - len(self.prefix))
        lines = self.text.wrap(console, width) if console.is_terminal else self.text.split()
        for index, line in enumerate(lines):
            line.rstrip()
            yield Text.assemble((self.prefix, "bold") if index == 0 else " " * len(self.prefix), line)


def make_console(*, stderr: bool = False) -> Console:
    """Return a console that interprets no markup or emoji codes, because it prints page text."""
    stream = sys.stderr if stderr else sys.stdout
    return Console(file=stream, force_terminal=stream.isatty(), markup=False, emoji=False, highlight=False)


def print_renderables(renderables: Iterable[RenderableType]) -> None:
    """Print `renderables` to standard output in one write."""
    console = make_console()
    with console.capture() as capture:
        for renderable in renderables:
            # Let the terminal wrap lines, so that a URL or a command can be copied without line breaks.
            console.print(renderable, soft_wrap=True)
    print(capture.get(), end="", flush=True)
