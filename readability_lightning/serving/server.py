"""The `serve` command."""

import logging
import os
import signal
import socket
from contextlib import suppress
from importlib.util import find_spec

from readability_lightning.core.errors import UserError, require
from readability_lightning.data.tables import PathLike
from readability_lightning.kinds import load
from readability_lightning.serving import limits

log = logging.getLogger(__name__)

TOKEN = "READABILITY_LIGHTNING_TOKEN"
"""An environment variable, since other users of a machine can read a command line."""


def serve(
    model: PathLike,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    rate: int = 1000,
    weak: str | None = None,
    device: str | None = None,
    precision: str | None = None,
) -> None:
    """Score texts over HTTP, and on a page for writers, until Ctrl-C or SIGTERM.

    Args:
        model: A finished run or an export.
        port: 0 takes any free port.
        host: The address to listen on. Any but loopback needs a token in READABILITY_LIGHTNING_TOKEN.
        rate: The most requests in one second from one address.
        weak: For the page: the class, or the end of the scale (low or high), that means weak or hard.
        device: A torch device such as cpu or cuda:1. By default, a GPU if there is one.
        precision: 32-true, bf16-mixed or 16-mixed. By default, the training's on a GPU that has it, and else 32-true.
    """
    require(
        find_spec("fastapi") and find_spec("uvicorn"), "`serve` needs two more packages: pip install fastapi uvicorn"
    )
    import uvicorn

    from readability_lightning.serving.app import make_app
    from readability_lightning.serving.guard import is_loopback

    token = os.environ.get(TOKEN, "").strip() or None
    require(token or is_loopback(host), f"Others could reach {host}. Set a secret in the environment variable {TOKEN}.")
    require(not token or len(token) >= 16, f"{TOKEN} must have 16 characters or more.")
    require(0 <= port < 2**16 and rate > 0, "--port is from 0 to 65535, and --rate is 1 or more.")
    scorer = load(model, device, precision)
    with suppress(UserError):  # loads the networks, unless the model needs marked spans
        scorer.predict(["A first text."])
    if weak:
        scorer.explain(["A first text."], weak)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port.") from None
    # asyncio sets this only on its own sockets. Without it, each answer's body waits 40 ms for its header's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    options = {"log_level": "error", "access_log": False, "proxy_headers": False, "ws": "none", "lifespan": "off"}
    app = make_app(scorer, token, rate, weak)
    server = uvicorn.Server(uvicorn.Config(app, limit_concurrency=limits.MOST_CONNECTIONS, **options))  # type: ignore[arg-type]
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn finishes the requests in hand, then raises the signal again
        signal.signal(stop, server.handle_exit)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    log.info("The page is at %s, and the routes are at %s/docs. Ctrl-C stops the server.", address, address)
    with listener:
        server.run([listener])
