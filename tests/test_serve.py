"""Servers on loopback: in a thread, and once as the real command."""

import http.client
import json
import re
import signal
import threading
import time

import pandas as pd
import tiny
from processes import finish, start
from servers import serving
from test_documents import TEXT, write_word

import readability_lightning as rl
from readability_lightning.serving import limits
from readability_lightning.serving.server import TOKEN

TEXTS = [*tiny.rated_texts(5, seed=1)["excerpt"], ""]
SECRET = "s" * 16


def send(port, body=None, path="/score", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    content = json.dumps(body).encode() if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, content, {"Content-Type": "application/json"} | headers)
    return connection


def receive(connection):
    response = connection.getresponse()
    content = response.read()
    connection.close()
    return response.status, json.loads(content) if "json" in response.getheader("Content-Type") else content.decode()


def call(*args, **options):
    return receive(send(*args, **options))


def assert_same(rows, expected):
    table = pd.DataFrame(rows).astype(expected.dtypes.to_dict())
    pd.testing.assert_frame_equal(table, expected.reset_index(drop=True), atol=1e-5)


def test_it_gives_the_rows_of_score_for_every_task(probed, on_rubric):
    essays = tiny.marked_essays(3, seed=1)["full_text"].unique().tolist()
    for run, body in [
        (probed(), {"texts": TEXTS}),
        (on_rubric(), {"texts": TEXTS}),
        (probed("segmentation"), {"texts": ["", *essays]}),
        (probed("discourse"), {"rows": tiny.rated_spans(3, seed=1).to_dict("records")}),
    ]:
        with serving(scorer := rl.load(run)) as port:
            assert_same(call(port, body)[1]["rows"], scorer.predict(*body.values()))
            status, explained = call(port, {"text": essays[0]}, "/explain")
        if "rows" in body:
            assert (status, "--task segmentation" in explained["detail"]) == (422, True)
        else:
            assert "".join(stretch["text"] for stretch in explained["stretches"]) == essays[0]


def test_a_text_that_is_too_long_to_explain_is_still_scored(probed, monkeypatch):
    monkeypatch.setattr(limits, "MOST_EXPLAINED", 5)
    with serving(scorer := rl.load(probed())) as port:
        answer = call(port, {"text": TEXTS[0]}, "/explain")[1]
    assert_same(answer["rows"], scorer.predict(TEXTS[:1]))
    assert ("stretches" in answer, len(answer["traits"])) == (False, 1)


def test_it_reads_a_document_or_says_why_not(probed, tmp_path, monkeypatch):
    write_word(tmp_path / "a.docx")
    content = (tmp_path / "a.docx").read_bytes()
    with serving(rl.load(probed())) as port:
        status, answer = call(port, content, "/read/docx")
        assert (status, answer["text"].split()) == (200, TEXT.split())
        monkeypatch.setattr(limits, "MOST_UNPACKED", 100)
        for ending, reason in {"pdf": "damaged", "exe": "'docx'", "docx": "holds over"}.items():
            status, answer = call(port, content, f"/read/{ending}")
            assert (status, reason in answer["detail"]) == (422, True), answer


class Held:
    """A model that waits to be released, and fails on one text."""

    def __init__(self, scorer):
        self.scorer, self.calls, self.busy, self.released = scorer, [], threading.Event(), threading.Event()

    def predict(self, texts):
        self.calls.append(list(texts))
        self.busy.set()
        self.released.wait(60)
        if "private" in self.calls[-1]:
            raise ValueError("private")
        return self.scorer.predict(texts)


def settle(port):
    """Lets the server read what was sent before."""
    for _ in range(5):
        assert call(port, path="/health") == (200, {"status": "ok"})


def test_waiting_requests_are_scored_together_without_abandoned_ones_and_a_full_queue_refuses(probed, monkeypatch):
    monkeypatch.setattr(limits, "MOST_WAITING", 3 * limits.LEAST_BYTES)
    with serving(model := Held(rl.load(probed()))) as port:
        first = send(port, {"texts": TEXTS[:1]})
        model.busy.wait(60)
        second, gone, third = (send(port, {"texts": texts}) for texts in (TEXTS[1:3], ["gone"], TEXTS[3:]))
        settle(port)
        gone.close()
        assert call(port, {"texts": ["one too many"]})[0] == 503
        settle(port)
        model.released.set()
        for connection, texts in ((first, TEXTS[:1]), (second, TEXTS[1:3]), (third, TEXTS[3:])):
            assert_same(receive(connection)[1]["rows"], model.scorer.predict(texts))
    assert list(map(sorted, model.calls)) == [TEXTS[:1], sorted(TEXTS[1:])]


def test_one_requests_fault_spares_the_others_and_its_text_is_not_logged(probed, caplog):
    with serving(model := Held(rl.load(probed()))) as port:
        connections = [send(port, {"texts": [text]}) for text in ("cat", "private", "dog")]
        settle(port)
        model.released.set()
        assert [receive(connection)[0] for connection in connections] == [200, 500, 200]
    assert ("ValueError" in caplog.text, "private" in caplog.text) == (True, False)


def test_bad_requests_get_a_short_reason(probed, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 20_000)
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.5)
    with serving(rl.load(probed())) as port:
        for body, headers, status, reason in [
            (b"{", {}, 422, "JSON"),
            (b"\xff\xfe\xfd", {}, 400, "parsing"),
            ({"texts": "one"}, {}, 422, "body.texts"),
            ({"texts": [1]}, {}, 422, "body.texts.0"),
            ({}, {}, 422, "either"),
            ({"texts": ["a"] * 1001}, {}, 422, "1000"),
            ({"rows": [{"other": "a"}]}, {}, 422, "no column"),
            (b"", {"Content-Length": "20001"}, 413, "20,000 bytes"),
            (iter([b" " * 20_001]), {}, 413, "20,000 bytes"),
            (b"{", {"Content-Length": "9"}, 408, "did not arrive"),
            ({"texts": []}, {"Host": "elsewhere.test"}, 403, "localhost"),
            ({"texts": []}, {"Origin": "http://elsewhere.test"}, 403, "origins"),
        ]:
            found, answer = call(port, body, **headers)
            assert (found, reason in answer["detail"], len(answer["detail"]) < 300) == (status, True, True), answer
        assert call(port, {"texts": []}, Origin=f"http://localhost:{port}", Host=f"localhost:{port}") == (
            200,
            {"rows": []},
        )
        assert call(port, {"texts": ["cat \ud83d"]})[0] in (200, 422)


def test_a_token_guards_the_model_and_a_rate_limits_its_use(probed, monkeypatch):
    with serving(rl.load(probed()), SECRET) as port:
        given = [{}, {"Authorization": "Bearer wröng"}, {"Authorization": f"Bearer {SECRET}", "Host": "proxy.test"}]
        assert [call(port, {"texts": ["cat"]}, **headers)[0] for headers in given] == [401, 401, 200]
        pages = [call(port, path=path) for path in ("/", "/page.js", "/page.css", "/docs")]
        assert [(status, "://" in content) for status, content in pages] == [(200, False)] * 4
        assert "POST /score" in pages[-1][1]
    monkeypatch.setattr("readability_lightning.serving.guard.time", type("Clock", (), {"monotonic": lambda: clock}))
    with serving(rl.load(probed()), rate=2) as port:
        statuses = []
        for clock in (5, 5, 5, 6):  # noqa: B007 (the guard reads it)
            statuses.append(call(port, path="/health")[0])
    assert statuses == [200, 200, 429, 200]


def test_it_listens_beyond_loopback_only_with_a_token(cli, monkeypatch):
    monkeypatch.delenv(TOKEN, raising=False)
    assert TOKEN in cli("serve", "no-model", "--host", "0.0.0.0", status=2).err


def test_sigterm_finishes_the_request_in_hand(on_rubric):
    process = start("-m", "readability_lightning", "serve", on_rubric().path, "--port", 0)
    try:
        port = int(re.search(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
        body = json.dumps({"texts": TEXTS}).encode()
        connection = send(port, body[:9], **{"Content-Length": str(len(body))})
        settle(port)
        process.send_signal(signal.SIGTERM)
        time.sleep(0.5)
        connection.send(body[9:])
        assert_same(receive(connection)[1]["rows"], rl.load(on_rubric()).predict(TEXTS))
        assert finish(process) == [("", "")]
    finally:
        process.kill()
