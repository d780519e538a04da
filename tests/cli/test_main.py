import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from tests.support.command import run_trailhound
from trailhound.cli import command_group

MANUAL_PATH = Path(__file__).parents[2] / "docs" / "commands.md"


def get_imported_packages(*arguments, status=0):
    import_log = run_trailhound(
        *arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}, expected_status=status
    ).stderr
    return set(re.findall(r"\| +(\w+)", import_log))


def test_help_and_status_import_no_slow_library():
    slow_packages = {"temporalio", "numpy", "onnxruntime", "httpx", "aiohttp", "jinja2"}
    assert not get_imported_packages("crawl", "--help") & {
        *slow_packages,
        "pydantic",
        "sqlalchemy",
        "rich",
        "asyncio",
    }
    assert not get_imported_packages("status", "absent", status=2) & slow_packages


def test_version_prints_package_version():
    assert run_trailhound("--version").stdout == f"trailhound {version('trailhound')}\n"


def test_every_command_has_example_and_is_documented_with_its_flags():
    manual = MANUAL_PATH.read_text()
    for name, command in command_group.commands.items():
        assert f"trailhound {name}" in command.epilog
        assert f"`{name}" in manual
        for parameter in command.params:
            assert parameter.param_type_name == "argument" or parameter.opts[0] in manual


def test_bash_completion_completes_commands_and_flags():
    script = """
    eval "$(trailhound completion bash)"
    COMP_WORDS=(trailhound sta); COMP_CWORD=1; _trailhound_completion trailhound
    COMP_WORDS=(trailhound crawl --done); COMP_CWORD=2; _trailhound_completion trailhound
    echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        ["bash", "-c", script], env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert process.stdout.split() == ["status", "--done-when"]
