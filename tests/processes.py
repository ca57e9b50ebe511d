"""Running the program as real processes."""

import os
import socket
import subprocess
import sys
from pathlib import Path

_IMPORTS = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
ENVIRONMENT = os.environ | {"PYTHONPATH": _IMPORTS, "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}


def start(*args, **environment):
    return subprocess.Popen(
        [sys.executable, *map(str, args)],
        env=ENVIRONMENT | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(*processes, status=0):
    try:
        outputs = [process.communicate(timeout=400) for process in processes]
    finally:
        for process in processes:
            process.kill()
    for process, (_, error) in zip(processes, outputs, strict=True):
        assert process.returncode == status, error
    return outputs


def command(*args, status=0):
    return finish(start("-m", "readability_lightning", *args), status=status)[0]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])
