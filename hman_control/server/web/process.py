"""The page's process: a web server on one side, and a ZeroMQ client on the other."""

import asyncio
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from time import sleep

import msgspec
from aiohttp import web

from hman_control.server.web.page import LEAVING, Introduction
from hman_control.server.web.relay import PageRelay
from hman_control.server.web.routes import Routes


async def serve(introduction: Introduction) -> None:
    """Serve until standard input ends, as it does however the parent goes."""
    loop, orphaned = asyncio.get_running_loop(), asyncio.Event()
    threading.Thread(
        target=_outlast_parent, args=(lambda: loop.call_soon_threadsafe(orphaned.set),), daemon=True
    ).start()
    listener, relay = socket.create_server(("127.0.0.1", 0)), PageRelay(introduction)
    port = listener.getsockname()[1]
    # aiohttp would quote a malformed request, token and all.
    logging.getLogger("aiohttp.server").disabled = True
    with closing(Routes(relay, introduction.data)) as routes:
        runner = web.AppRunner(routes.application(introduction.token, port), access_log=None)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        print(port, flush=True)
        async with asyncio.TaskGroup() as group:
            running = group.create_task(relay.run())
            await orphaned.wait()
            await relay.close()
            running.cancel()
    os._exit(0)  # Open connections and unanswered requests are not worth waiting for.


def _outlast_parent(tell: Callable[[], object]) -> None:
    try:
        while os.read(0, 1):
            pass
        tell()
        sleep(LEAVING)
    finally:
        os._exit(1)


if __name__ == "__main__":
    # ZeroMQ's sockets need a selector, which is not the default on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(serve(msgspec.json.decode(sys.stdin.buffer.readline(), type=Introduction)))
