"""Runs llama.cpp or Ollama, installed from conda-forge, on loopback."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from trailhound.runtime.server import find_free_port
from trailhound.runtime.temporal_install import ensure_conda_package

_START_TIMEOUT_SECONDS = 600
ModelEndpoint = tuple[str, dict[str, str]]
"""The spec's `model` value, and the environment variables that point to its server."""


@contextmanager
def run_llama_cpp(directory: Path, weights_path: Path, threads: int) -> Iterator[ModelEndpoint]:
    program = ensure_conda_package("llama.cpp * cpu*", directory / "llama.cpp") / "bin" / "llama-server"
    port = find_free_port()
    options = f"--host 127.0.0.1 --port {port} --threads {threads} --ctx-size 8192 --parallel 1 --cache-ram 0"
    origin = f"http://127.0.0.1:{port}"
    with _run_server(
        [program, "--model", weights_path, *options.split()],
        variables={},
        health_url=f"{origin}/health",
        directory=directory,
    ):
        yield "openai-compatible:smollm2", {"OPENAI_COMPATIBLE_BASE_URL": f"{origin}/v1"}


@contextmanager
def run_ollama(directory: Path, weights_path: Path, threads: int) -> Iterator[ModelEndpoint]:
    program = ensure_conda_package("ollama * cpu*", directory / "ollama") / "bin" / "ollama"
    origin, home = f"http://127.0.0.1:{find_free_port()}", directory / "ollama-home"
    home.mkdir(exist_ok=True)
    modelfile = home / "Modelfile"
    modelfile.write_text(f"FROM {weights_path}\nPARAMETER num_thread {threads}\n")
    variables = {"HOME": str(home), "OLLAMA_HOST": origin, "OLLAMA_NO_CLOUD": "1"}
    with _run_server([program, "serve"], variables=variables, health_url=origin, directory=directory):
        if httpx.post(f"{origin}/api/show", json={"model": "smollm2"}).is_error:
            create_command: list[str | Path] = [program, "create", "smollm2", "--file", modelfile]
            subprocess.run(create_command, env=os.environ | variables, check=True, capture_output=True)
        yield "ollama:smollm2", {"OLLAMA_BASE_URL": f"{origin}/v1"}


SERVERS = {"llama.cpp": run_llama_cpp, "ollama": run_ollama}


@contextmanager
def _run_server(
    command: list[str | Path], variables: dict[str, str], health_url: str, directory: Path
) -> Iterator[None]:
    """Start `command`, wait until `health_url` responds, and terminate the process on exit."""
    log_path = directory / "server.log"
    with log_path.open("w") as output:
        server = subprocess.Popen(command, env=os.environ | variables, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while not _is_healthy(health_url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"The model server did not start: see {log_path}")
            time.sleep(0.5)
        yield
    finally:
        server.terminate()
        server.wait()


def _is_healthy(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success
    return False
