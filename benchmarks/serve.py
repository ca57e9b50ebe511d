"""`serve` under load on loopback: its speed beside `score`, and its memory while some requests are bad."""

import argparse
import http.client
import json
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil

import readability_lightning as rl

CLIENTS = 32
HEADERS = {"Content-Type": "application/json"}
own = threading.local()


def ask(port, text):
    own.connection = getattr(own, "connection", None) or http.client.HTTPConnection("127.0.0.1", port)
    own.connection.request("POST", "/score", json.dumps({"texts": [text]}), HEADERS)
    return json.load(own.connection.getresponse())["rows"][0]["score"]


def misbehave(port, text, how):
    """An oversized, a malformed or an abandoned request."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    body, headers = [("", {"Content-Length": "3000000"}), ('{"texts": [', {}), (json.dumps({"texts": [text]}), {})][how]
    connection.request("POST", "/score", body, HEADERS | headers)
    assert how == 2 or connection.getresponse().status == (413, 422)[how]
    connection.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="A model of one target.")
    parser.add_argument("table", help="A CSV file with the column excerpt.")
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--requests", type=int, default=10_000)
    args = parser.parse_args()
    texts, scorer = pd.read_csv(args.table)["excerpt"].tolist()[: args.texts], rl.load(args.model)
    scorer.predict(texts[:8])
    started = time.perf_counter()
    expected = scorer.predict(texts)["score"]
    alone = len(texts) / (time.perf_counter() - started)

    command = [sys.executable, "-m", "readability_lightning", "serve", args.model, "--port=0", "--rate=100000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(CLIENTS) as clients:
        try:
            port = int(re.search(r":(\d+),", server.stderr.readline())[1])
            started = time.perf_counter()
            served = list(clients.map(lambda text: ask(port, text), texts))
            rate = len(texts) / (time.perf_counter() - started)
            print(f"score {alone:.0f} texts a second, serve {rate:.0f} ({rate / alone:.0%})")
            print(f"largest difference {(expected - served).abs().max():.1e}")

            def request(number):
                at = number % len(texts)
                if number % 10 < 3:
                    misbehave(port, texts[at], number % 10)
                else:
                    assert abs(ask(port, texts[at]) - expected[at]) < 1e-4

            for start in range(0, args.requests, 1000):
                list(clients.map(request, range(start, start + 1000)))
                print(f"{start + 1000} requests: {psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
