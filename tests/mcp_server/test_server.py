import contextlib
import json
import os
import signal
import sys

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

import trailhound
from tests.support.crawls import wait_until
from tests.support.site import make_page
from tests.support.stored_crawls import HOME_URL, make_page_records, store_crawl
from trailhound.errors import ConfigurationError
from trailhound.mcp_server import serve_stdio
from trailhound.mcp_server.responses import MAX_RESPONSE_CHARS
from trailhound.runtime.locations import get_crawl_server_directory
from trailhound.runtime.server import get_server_address

SERVER_SOURCE = """
import os, pathlib, trailhound
from trailhound.mcp_server import serve_stdio

pathlib.Path("pid").write_text(str(os.getpid()))
registry = trailhound.Registry()
registry.predicate("noisy")(lambda link: print("not the protocol", flush=True) or True)
serve_stdio(None if "TEMPORAL_ADDRESS" in os.environ else registry)
"""


class AgentClient:
    """Calls the MCP tools and checks the form of summary result."""

    def __init__(self, client):
        self.client = client

    async def call_tool(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def get_tool_error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text

    async def wait_while_running(self, crawl_id):
        while (progress := await self.call_tool("get_progress", id=crawl_id, wait_seconds=50))[
            "state"
        ] == "running":
            pass
        return progress

    async def get_titles(self, crawl_id):
        records = (await self.call_tool("get_records", id=crawl_id))["untrusted_records"]
        return sorted(record["data"]["title"] for record in records)


@pytest.fixture
def connect_agent(tmp_path):
    @contextlib.asynccontextmanager
    async def connect_to_server(**env_overrides):
        protocol_errors = []

        async def record_protocol_error(message):
            if isinstance(message, Exception):
                protocol_errors.append(message)

        env = {**os.environ, **env_overrides}
        server = StdioServerParameters(
            command=sys.executable, args=["-c", SERVER_SOURCE], env=env, cwd=tmp_path
        )
        async with Client(server, message_handler=record_protocol_error) as client:
            yield AgentClient(client)
        assert protocol_errors == []

    return connect_to_server


def get_host_and_port(site):
    return site.origin.removeprefix("http://")


async def test_agent_crawl_survives_server_restart_and_stays_guarded(connect_agent, serve, tmp_path):
    site = serve(
        {"/": make_page("Home", "/a"), "/a": make_page("A"), "/b": make_page("B"), "/c": make_page("C")}
    )
    private_site = serve({"/": make_page("Private")})
    spec = {
        "seeds": [site.make_url(), private_site.make_url()],
        "keep_open": True,
        "frontier": {"predicates": ["noisy"]},
    }
    async with connect_agent(TRAILHOUND_ALLOW_PRIVATE=get_host_and_port(site)) as agent:
        crawl_id = (await agent.call_tool("start_crawl", spec=spec))["id"]
        progress = await agent.wait_while_running(crawl_id)
        assert (progress["state"], progress["causes"]) == ("idle", {"private_address": 1})
        assert "not public" in progress["meanings"]["private_address"]
        assert "is running" in await agent.get_tool_error("start_crawl", spec=spec, id=crawl_id)
        response = await agent.call_tool(
            "add_seeds",
            id=crawl_id,
            seeds=[site.make_url("/b"), site.make_url(), private_site.make_url("/b")],
        )
        assert site.make_url("/b") in response["accepted"]
        assert len(response["rejected"]) == 1
        assert (await agent.wait_while_running(crawl_id))["pages"]["fetched"] == 3
    await wait_until(lambda: get_server_address(get_crawl_server_directory(crawl_id)) is None)

    async with connect_agent(TRAILHOUND_ALLOW_PRIVATE=get_host_and_port(site)) as agent:
        assert (await agent.call_tool("get_progress", id=crawl_id, wait_seconds=50))["state"] == "interrupted"
        assert (await agent.call_tool("list_crawls"))["crawls"][0]["state"] == "interrupted"
        await agent.call_tool("start_crawl", id=crawl_id)
        assert (await agent.call_tool("stop_crawl", id=crawl_id))["ended_by"] == "user"
        assert (
            await agent.call_tool(
                "add_seeds", id=crawl_id, seeds=[site.make_url("/c"), private_site.make_url("/c")]
            )
        )["restarted"]
        assert (await agent.wait_while_running(crawl_id))["causes"] == {"private_address": 3}
        assert await agent.get_titles(crawl_id) == ["A", "B", "C", "Home"]
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGTERM)
        await wait_until(lambda: get_server_address(get_crawl_server_directory(crawl_id)) is None)
    assert (set(site.hits.values()), private_site.log) == ({1}, [])


async def test_agent_cannot_modify_user_crawl_or_fetch_private_seeds(connect_agent, crawls, serve):
    site, private_site = serve({"/": make_page("Home")}), serve({"/": make_page("Private")})
    user_crawl = await crawls.start({"seeds": [site.make_url()], "keep_open": True})
    await wait_until(lambda: site.pages)
    async with connect_agent(TEMPORAL_ADDRESS=crawls.address, TEMPORAL_TASK_QUEUE=crawls.queue) as agent:
        spec = {"seeds": [private_site.make_url()]}
        assert "only read" in await agent.get_tool_error("add_seeds", id=user_crawl.id, **spec)
        assert "only read" in await agent.get_tool_error("start_crawl", id=user_crawl.id, spec=spec)
        assert "only read" in await agent.get_tool_error("stop_crawl", id=user_crawl.id)
        assert (await agent.wait_while_running(user_crawl.id))["state"] == "idle"
        assert await agent.get_titles(user_crawl.id) == ["Home"]

        agent_crawl_id = (await agent.call_tool("start_crawl", spec=spec))["id"]
        assert "TRAILHOUND_ALLOW_PRIVATE" in (await agent.wait_while_running(agent_crawl_id))["error"]
        summaries = (await agent.call_tool("list_crawls"))["crawls"]
        assert {summary["id"]: summary["read_only"] for summary in summaries} == {
            user_crawl.id: True,
            agent_crawl_id: False,
        }
        invalid_spec = {**spec, "frontier": {"predicates": ["missing"]}}
        assert "no predicate is registered" in await agent.get_tool_error("start_crawl", spec=invalid_spec)

    assert (await user_crawl.add_seeds(site.make_url("/more")))["accepted"]
    await wait_until(lambda: "/more" in site.pages)
    await user_crawl.stop()
    await user_crawl.result()
    assert private_site.log == []


async def test_tools_have_schemas_clear_errors_and_bounded_responses(connect_agent):
    texts = [f"{index} " + "word " * 1000 for index in range(30)]
    store_crawl(
        page_records=[make_page_records("pages", HOME_URL, *(({"text": text}, "quote") for text in texts))]
    )
    async with connect_agent() as agent:
        tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
        assert len(tools) == 7
        assert "untrusted" in tools["get_records"].description
        example = {"seeds": [HOME_URL], "objectives": [{"goal": "prices"}], "limits": {"max_pages": 5}}
        jsonschema.validate({"spec": example}, tools["start_crawl"].input_schema)
        jsonschema.validate({"id": "a", "seeds": [HOME_URL]}, tools["add_seeds"].input_schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"spec": {**example, "limit": 5}}, tools["start_crawl"].input_schema)

        assert "did you mean 'seeds'" in await agent.get_tool_error("start_crawl", spec={"seed": [HOME_URL]})
        assert "give a spec" in await agent.get_tool_error("start_crawl")
        assert "no crawl 'nothing'" in await agent.get_tool_error("add_seeds", id="nothing", seeds=[HOME_URL])
        assert "wait_seconds" in await agent.get_tool_error("get_progress", id="crawl", wait_seconds=3600)
        assert "the crawl has pages" in await agent.get_tool_error(
            "get_records", id="crawl", objective="plans"
        )
        assert "there are start_crawl" in await agent.get_tool_error("crawl")

        received_texts, offset = [], 0
        while offset is not None:
            response = await agent.call_tool(
                "get_records", id="crawl", offset=offset, limit=200, max_chars=9000
            )
            assert len(json.dumps(response)) < 1.05 * MAX_RESPONSE_CHARS
            received_texts += [record["data"]["text"] for record in response["untrusted_records"]]
            offset = response["next_offset"]
        assert received_texts == texts

        json_text, next_char = "", 0
        while next_char is not None:
            response = await agent.call_tool(
                "get_records", id="crawl", offset=7, limit=1, from_char=next_char
            )
            (record,) = response["untrusted_records"]
            json_text, next_char = json_text + record["data_part"], record["next_char"]
        assert json.loads(json_text) == {"text": texts[7]}


def test_serve_stdio_names_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(ConfigurationError, match=r"trailhound\[mcp\]"):
        serve_stdio(trailhound.Registry())
