"""Our server on loopback, in a thread."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from readability_lightning.serving.app import make_app


@contextmanager
def serving(scorer, token=None, rate=1000):
    server = uvicorn.Server(uvicorn.Config(make_app(scorer, token, rate), lifespan="off", ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()
