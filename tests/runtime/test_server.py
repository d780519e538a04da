import asyncio
import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from temporalio.client import Client, WorkflowExecutionStatus

from trailhound.errors import ServerError
from trailhound.runtime import binary_link
from trailhound.runtime import server as server_module
from trailhound.runtime.server import (
    LOOPBACK_HOST,
    EmbeddedServer,
    ServerBusyError,
    find_free_port,
    get_server_address,
)

OWNER_SCRIPT = """
import asyncio, pathlib, signal, sys, time
from trailhound.runtime.server import EmbeddedServer
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
server = EmbeddedServer(pathlib.Path(sys.argv[1]))
server.launch()
assert "temporalio" not in sys.modules
print(server.pid, flush=True)
print(asyncio.run(server.wait_until_ready()), flush=True)
for _ in range(2000):  # A signal that arrives just before a sleep is handled only after it.
    time.sleep(0.1)
"""


@pytest.fixture
def server_directory(tmp_path):
    return tmp_path / "100% odd? #name"


@pytest.fixture
def launch_server(server_directory):
    servers = []

    def launch_server(directory=server_directory, **options):
        servers.append(EmbeddedServer(directory, **options))
        servers[-1].launch()
        return servers[-1]

    yield launch_server
    for server in servers:
        server.stop()


@pytest.fixture
def owner_process(server_directory):
    """Another process that has launched a server in `server_directory`."""
    arguments = [sys.executable, "-c", OWNER_SCRIPT, server_directory]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        process.server_pid = int(process.stdout.readline())
        yield process
        process.kill()


async def start_workflow(address):
    client = await Client.connect(address)
    await client.start_workflow("Anything", id="kept", task_queue="nobody")


async def has_workflow(address):
    client = await Client.connect(address)
    description = await client.get_workflow_handle("kept").describe()
    return description.status == WorkflowExecutionStatus.RUNNING


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("tuned", [True, False])
async def test_server_keeps_workflows_across_a_restart(launch_server, server_directory, tuned):
    first_server = launch_server(tuned=tuned)
    address = await first_server.wait_until_ready()
    await start_workflow(address)
    assert get_server_address(server_directory) == address
    first_server.stop()
    assert get_server_address(server_directory) is None
    assert await has_workflow(await launch_server(tuned=tuned).wait_until_ready())


async def test_stop_with_discard_deletes_workflows(launch_server, server_directory):
    first_server = launch_server()
    await start_workflow(await first_server.wait_until_ready())
    first_server.stop(discard=True)
    assert not list(server_directory.glob("*.db*"))
    await start_workflow(await launch_server().wait_until_ready())


async def test_servers_in_different_directories_run_concurrently(launch_server, tmp_path):
    for server in [launch_server(tmp_path / "a"), launch_server(tmp_path / "b")]:
        address = await server.wait_until_ready()
        await start_workflow(address)
        assert await has_workflow(address)


def test_launch_rejects_a_locked_directory_without_changing_it(
    owner_process, launch_server, server_directory
):
    address = owner_process.stdout.readline().strip()
    with pytest.raises(ServerBusyError):
        launch_server()
    assert get_server_address(server_directory) == address


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
async def test_server_exits_with_a_killed_owner_and_keeps_workflows(owner_process, launch_server, kill):
    await start_workflow(owner_process.stdout.readline().strip())
    kill(owner_process.pid, signal.SIGKILL)
    owner_process.wait()
    assert await has_workflow(await launch_server().wait_until_ready())
    assert not is_alive(owner_process.server_pid)


@pytest.mark.parametrize("delay_seconds", [0, 0.01, 0.04])
async def test_server_recovers_from_a_kill_during_database_creation(
    owner_process, launch_server, server_directory, delay_seconds
):
    while not (server_directory / "temporal.db").exists():
        time.sleep(0.001)
    time.sleep(delay_seconds)
    owner_process.kill()
    owner_process.wait()
    address = await launch_server().wait_until_ready()
    await start_workflow(address)
    assert await has_workflow(address)


async def test_server_does_not_receive_the_owners_sigint(owner_process):
    address = owner_process.stdout.readline().strip()
    assert os.getsid(owner_process.server_pid) != os.getsid(owner_process.pid)
    os.killpg(owner_process.pid, signal.SIGINT)
    assert owner_process.stdout.readline() == "interrupted\n"
    await start_workflow(address)


async def test_server_outlives_the_launching_thread(launch_server):
    with ThreadPoolExecutor(1) as executor:
        server = executor.submit(launch_server).result()
    address = await server.wait_until_ready()
    await start_workflow(address)
    assert await has_workflow(address)


async def test_server_restarts_at_the_same_address_after_a_crash(launch_server):
    server = launch_server()
    address = await server.wait_until_ready()
    await start_workflow(address)
    supervisor, first_pid = asyncio.create_task(server.restart_on_exit()), server.pid
    os.kill(first_pid, signal.SIGKILL)
    while server.pid == first_pid:
        await asyncio.sleep(0.01)
    assert await server.wait_until_ready() == address
    assert await has_workflow(address)
    supervisor.cancel()


async def test_launch_reports_an_occupied_port_and_unlocks_the_directory(launch_server):
    with socket.create_server((LOOPBACK_HOST, 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(ServerError, match=f"port {port} .*in use"):
            launch_server(port=port)
    assert await launch_server(port=port).wait_until_ready() == f"{LOOPBACK_HOST}:{port}"


async def test_server_retries_when_its_free_port_is_taken(launch_server, monkeypatch):
    with socket.create_server((LOOPBACK_HOST, 0)) as listener:
        occupied_ports = [listener.getsockname()[1]]
        monkeypatch.setattr(
            server_module,
            "find_free_port",
            lambda: occupied_ports.pop() if occupied_ports else find_free_port(),
        )
        await start_workflow(await launch_server().wait_until_ready())
    assert not occupied_ports


async def test_server_that_exits_without_a_message_is_started_again(launch_server, monkeypatch):
    binaries = [server_module.ensure_temporal_binary(), Path(shutil.which("false"))]
    monkeypatch.setattr(server_module, "ensure_temporal_binary", binaries.pop)
    await start_workflow(await launch_server().wait_until_ready())
    assert not binaries


async def test_failed_start_reports_the_log_and_keeps_the_database(launch_server, server_directory):
    server_directory.mkdir()
    (server_directory / "temporal.db").write_bytes(b"not a database" * 100)
    with pytest.raises(ServerError, match=r"(?s)did not start.*not a database"):
        await launch_server().wait_until_ready()
    assert (server_directory / "temporal.db").exists()


async def test_web_ui_lists_the_default_namespace(launch_server):
    server = launch_server(ui=True)
    await server.wait_until_ready()
    connection = http.client.HTTPConnection(server.ui_url.removeprefix("http://"))
    connection.request("GET", "/api/v1/namespaces")
    assert b'"default"' in connection.getresponse().read()
    connection.close()


async def test_http_api_rejects_other_host_names(launch_server):
    server = launch_server()
    await server.wait_until_ready()
    connection = http.client.HTTPConnection(LOOPBACK_HOST, server._http_port)
    connection.request("GET", "/api/v1/namespaces/default", headers={"Host": "example.com:80"})
    assert connection.getresponse().status == 403
    connection.close()


async def test_server_runs_without_a_binary_at_its_path_and_the_cached_one_is_intact(
    launch_server, server_directory, monkeypatch
):
    binary_path = server_module.ensure_temporal_binary().resolve()
    monkeypatch.setattr(server_module, "ensure_temporal_binary", lambda: binary_path)
    monkeypatch.setattr(binary_link, "get_cache_directory", lambda: binary_path.parent)
    monkeypatch.setattr(binary_link, "_EXEC_TIMEOUT_SECONDS", 30)
    size = binary_path.stat().st_size
    for _ in range(2):
        server = launch_server()
        await Client.connect(await server.wait_until_ready())
        server.stop()
    link_path = server_directory / binary_path.name
    assert not link_path.exists() or link_path.stat().st_size == 0
    assert binary_path.stat().st_size == size
