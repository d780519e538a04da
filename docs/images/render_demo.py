"""Runs `trailhound demo` on a pseudo-terminal, and saves its standard output as demo.svg.

python docs/images/render_demo.py
"""

import contextlib
import io
import os
import pty
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

COLUMNS = 118
ARGUMENTS = ["demo", "-o", "prices.xlsx"]


def capture_demo_output() -> str:
    """Return the demo's standard output, with its ANSI colours. The crawl uses a temporary store."""
    controller, terminal = pty.openpty()
    chunks = []
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | {"TRAILHOUND_HOME": directory, "TERM": "xterm-256color"}
        for name in ("NO_COLOR", "TRAILHOUND_STORE"):
            environment.pop(name, None)
        command = [sys.executable, "-m", "trailhound", *ARGUMENTS]
        with subprocess.Popen(command, cwd=directory, env=environment, stdout=terminal) as process:
            os.close(terminal)
            with contextlib.suppress(OSError):  # Linux reports the end of a pseudo-terminal as EIO.
                while chunk := os.read(controller, 4096):
                    chunks.append(chunk)
    if process.returncode:
        sys.exit(f"the demo exited with status {process.returncode}")
    return b"".join(chunks).decode().replace("\r\n", "\n")


def main() -> None:
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.assemble(("$ ", "green"), " ".join(["trailhound", *ARGUMENTS])))
    console.print(Text.from_ansi(capture_demo_output().rstrip()))
    # Without the web fonts, the image makes no request.
    svg = re.sub(r" *@font-face \{.*?\}\n", "", console.export_svg(title="trailhound"), flags=re.DOTALL)
    Path(__file__).with_name("demo.svg").write_text(svg)


if __name__ == "__main__":
    main()
