"""Sets up .venv, then runs the demo or the checks. Needs only the Python in .python-version.

python3 run.py demo
python3 run.py test [PYTEST ARGUMENTS]
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parent
VENV_DIRECTORY = PROJECT_ROOT / ".venv"
BIN_DIRECTORY = VENV_DIRECTORY / "bin"
PYTHON_VERSION = (PROJECT_ROOT / ".python-version").read_text().strip()
BROWSER_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
FIND_BROWSER_SCRIPT = """
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    print(playwright.chromium.executable_path)
"""


def run_demo(arguments: list[str]) -> None:
    """Install the package and run `trailhound demo` with `arguments`."""
    install_package(".")
    # Replace this process, so that the command receives Ctrl-C and sets the exit status.
    os.execv(BIN_DIRECTORY / "trailhound", [str(BIN_DIRECTORY / "trailhound"), "demo", *arguments])


def run_checks(arguments: list[str]) -> None:
    """Install the development extras, then run the linters, mypy and pytest with `arguments`."""
    install_package(".[dev]")
    os.environ["PATH"] = f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}"
    run_tool("ruff", "check")
    run_tool("ruff", "format", "--check")
    run_tool("mypy")
    run_tool("lint-imports")
    ensure_browser()
    run_tool("trailhound", "install")
    run_tool("pytest", "-n", "3", *arguments)


def install_package(target: str) -> None:
    """Install `target` in .venv, unless it was installed from this directory and this pyproject.toml."""
    pyproject = (PROJECT_ROOT / "pyproject.toml").read_bytes()
    fingerprint = hashlib.sha256(bytes(PROJECT_ROOT) + pyproject).hexdigest()
    stamp_file = VENV_DIRECTORY / "installed"
    has_interpreter = (BIN_DIRECTORY / f"python{PYTHON_VERSION}").exists()
    stamp = stamp_file.read_text().split() if stamp_file.exists() and has_interpreter else []
    if stamp in ([fingerprint, target], [fingerprint, ".[dev]"]):
        return
    if not has_interpreter:
        run_or_exit([find_python(), "-m", "venv", "--clear", "--without-pip", str(VENV_DIRECTORY)])
    if not (BIN_DIRECTORY / "pip").exists():
        install_pip()
    run_tool("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target)
    stamp_file.write_text(f"{fingerprint} {target}")


def find_python() -> str:
    """Return the path of the Python in .python-version. onnxruntime has no build for later ones yet."""
    if f"{sys.version_info.major}.{sys.version_info.minor}" == PYTHON_VERSION:
        return sys.executable
    return shutil.which(f"python{PYTHON_VERSION}") or sys.exit(
        f"Trailhound needs Python {PYTHON_VERSION}, and this is {sys.version.split()[0]}. "
        f"Install it so that python{PYTHON_VERSION} is on PATH, and run this again."
    )


def install_pip() -> None:
    try:
        subprocess.run(
            [BIN_DIRECTORY / "python", "-m", "ensurepip", "--default-pip"], check=True, capture_output=True
        )
    except subprocess.CalledProcessError:
        sys.exit("This Python cannot put pip in .venv. On Debian or Ubuntu: sudo apt install python3-venv")


def ensure_browser() -> None:
    """Install Playwright's Chromium and set TRAILHOUND_CHROMIUM, unless a browser is available."""
    if os.environ.get("TRAILHOUND_CHROMIUM") or any(map(shutil.which, BROWSER_COMMANDS)):
        return
    run_tool("playwright", "install", "--no-shell", "chromium")
    path = subprocess.check_output([BIN_DIRECTORY / "python", "-c", FIND_BROWSER_SCRIPT], text=True)
    os.environ["TRAILHOUND_CHROMIUM"] = path.strip()


def run_tool(program: str, *arguments: str) -> None:
    """Print and run `program` from .venv."""
    print("$", program, *arguments, file=sys.stderr, flush=True)
    run_or_exit([str(BIN_DIRECTORY / program), *arguments])


def run_or_exit(command: list[str]) -> None:
    """Run `command` in the project root, and exit with its status if it fails."""
    if status := subprocess.call(command, cwd=PROJECT_ROOT):
        sys.exit(status)


def main(arguments: list[str]) -> None:
    if os.name != "posix":
        sys.exit("Trailhound runs on Linux and macOS. On Windows, use WSL.")
    commands = {"demo": run_demo, "test": run_checks}
    if not arguments or arguments[0] not in commands:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    commands[arguments[0]](arguments[1:])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
