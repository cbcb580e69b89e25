"""Every address that the page's server answers."""

import asyncio
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import web

from hman_control.console import jobs, library
from hman_control.console.conversation import converse
from hman_control.console.guard import REPORT_POLICY, REPORTS, STATIC, add_headers, guard
from hman_control.console.relay import Relay
from hman_control.remote.data_folder import DataFolder
from hman_control.remote.worker import Worker
from hman_drivers.errors import InputError

LARGEST_UPLOAD, KEPT_TICKETS = 5_000_000, 100
# Windows takes media types from a registry that other programs rewrite.
MEDIA = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


class Routes:
    """Whatever reads the data folder runs in a worker, so that samples and stops never wait."""

    def __init__(self, relay: Relay, data: str | None) -> None:
        self._relay, self._data = relay, DataFolder(data) if data else None
        self._quick, self._slow = Worker(), Worker()
        self._tickets: dict[str, str] = {}

    def application(self, token: str, port: int) -> web.Application:
        """Return the application, behind its guard."""
        app = web.Application(middlewares=[guard(token, port)], client_max_size=LARGEST_UPLOAD)
        app.on_response_prepare.append(add_headers)
        pages = {"console.html": "/", "participant.html": "/participant"}
        for file in Path(__file__).with_name("static").iterdir():
            if file.suffix in MEDIA:
                app.router.add_get(pages.get(file.name, STATIC + file.name), partial(_file, file))
        app.router.add_get("/socket", partial(converse, self._relay))
        app.router.add_post("/stop", self._stop)
        app.router.add_get("/shapes", self._shapes)
        app.router.add_get("/library", self._library)
        app.router.add_post("/upload", self._upload)
        app.router.add_get("/fit", self._fit)
        app.router.add_get("/report", self._ticket)
        app.router.add_get(REPORTS + "{ticket}", self._report)
        return app

    def close(self) -> None:
        """End the workers."""
        self._quick.close()
        self._slow.close()

    @property
    def _folder(self) -> DataFolder:
        if self._data is None:
            raise InputError("this command has no data folder")
        return self._data

    async def _stop(self, _: web.Request) -> web.Response:
        return _json(await self._relay.stop())

    async def _shapes(self, _: web.Request) -> web.Response:
        return _json(await _done_by(self._quick, jobs.builtin_shapes))

    async def _library(self, _: web.Request) -> web.Response:
        return _json(await _done_by(self._quick, library.contents, self._folder))

    async def _upload(self, request: web.Request) -> web.Response:
        try:
            content = await request.read()
        except web.HTTPRequestEntityTooLarge:
            raise InputError(f"an upload takes at most {LARGEST_UPLOAD / 1e6:g} MB") from None
        given = request.query.get("kind", ""), request.query.get("name", ""), content
        return _json(await _done_by(self._quick, jobs.keep_upload, self._folder, *given))

    async def _fit(self, request: web.Request) -> web.Response:
        names = request.query.get("model", ""), request.query.get("trial", "")
        return _json(await _done_by(self._slow, jobs.speeds_by_place, self._folder, *names))

    async def _ticket(self, request: web.Request) -> web.Response:
        """Send the browser on, so that a report that is saved or printed shows no token."""
        ticket = secrets.token_urlsafe(24)
        kept = list(self._tickets.items())[1 - KEPT_TICKETS :]
        self._tickets = dict(kept) | {ticket: request.query.get("name", "")}
        raise web.HTTPSeeOther(REPORTS + ticket)

    async def _report(self, request: web.Request) -> web.Response:
        if (name := self._tickets.get(request.match_info["ticket"])) is None:
            raise web.HTTPForbidden(text="Open this report from the console again.")
        return web.Response(
            body=await _done_by(self._slow, jobs.report_of, self._folder, name),
            content_type="text/html",
            charset="utf-8",
            headers={"Content-Security-Policy": REPORT_POLICY},
        )


async def _file(file: Path, _: web.Request) -> web.Response:
    return web.Response(body=file.read_bytes(), content_type=MEDIA[file.suffix], charset="utf-8")


async def _done_by(worker: Worker, job: Callable[..., object], *arguments: object) -> object:
    return await asyncio.wrap_future(worker.submit(job, *arguments))


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")
