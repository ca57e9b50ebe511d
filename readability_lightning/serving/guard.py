"""What every request must pass before it is parsed: where it is from, its token, its rate and its size."""

import asyncio
import ipaddress
import secrets
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from readability_lightning.serving import limits

OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json", "/page.js", "/page.css")
"""They tell nothing about the model, and so need no token."""
RETRY = {"Retry-After": "1"}
_SAFETY = [
    (b"content-security-policy", b"default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass
class Guard:
    app: ASGIApp
    token: str | None
    rate: int
    """The most requests in one second from one address."""
    _second: int = 0
    _counts: dict[str, int] = field(default_factory=dict)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            await send({**message, "headers": [*message["headers"], *_SAFETY]} if "headers" in message else message)

        try:
            self._check_rate(scope["client"][0])
            self._check_sender(Headers(scope=scope), scope["path"])
            body = await _read_body(Headers(scope=scope), receive)
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await response(scope, receive, send_safely)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, replay, send_safely)

    def _check_rate(self, address: str) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._counts = second, {}
        self._counts[address] = self._counts.get(address, 0) + 1
        if self._counts[address] > self.rate:
            raise HTTPException(429, f"Over {self.rate} requests a second. Send several texts in each.", RETRY)

    def _check_sender(self, headers: Headers, path: str) -> None:
        """A web page can make a browser call this machine, also under a name of its own that it points here."""
        host = headers.get("host", "")
        if not self.token and not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
            raise HTTPException(403, "Without a token, this server answers only as localhost or a loopback address.")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Pages of other origins may not call this server.")
        given = headers.get("authorization", "").encode("latin-1")
        if self.token and path not in OPEN_PATHS and not secrets.compare_digest(given, f"Bearer {self.token}".encode()):
            raise HTTPException(401, "Send the header `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})


def _check_size(size: int) -> None:
    if size > limits.MOST_BYTES:
        raise HTTPException(413, f"A request may have {limits.MOST_BYTES:,} bytes. Send less in each.")


async def _read_body(headers: Headers, receive: Receive) -> bytes:
    _check_size(int(headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                _check_size(len(body))
                if not message.get("more_body"):
                    return bytes(body)
    except TimeoutError:
        pass
    raise HTTPException(408, f"The body did not arrive in {limits.BODY_SECONDS} seconds.", {"Connection": "close"})
