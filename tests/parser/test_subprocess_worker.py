import subprocess
import sys

from tests.support.crawls import wait_until

PARENT_SCRIPT = """
import asyncio
from trailhound.parser.subprocess_worker import ParserProcess
from trailhound.parser.page_parser import ParserConfig

async def main():
    process = ParserProcess(ParserConfig({}, False, True, "all"))
    while not process.is_ready:
        await asyncio.sleep(0.01)
    print(process.pid, flush=True)
    await asyncio.sleep(200)

asyncio.run(main())
"""


async def test_parser_process_exits_when_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT_SCRIPT], stdout=subprocess.PIPE, text=True) as parent:
        ps_command = ["ps", "-o", "stat=", "-p", parent.stdout.readline().strip()]
        assert subprocess.run(ps_command, capture_output=True).stdout
        parent.kill()
    await wait_until(lambda: subprocess.run(ps_command, capture_output=True).stdout[:1] in (b"", b"Z"))
