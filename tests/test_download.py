"""Both clients are real. The server is ours, on loopback."""

import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import tiny
from kagglesdk import kaggle_env
from saved import FORMS

import readability_lightning as rl
from readability_lightning.workflows import download

WORKBOOK = FORMS["plain.xlsx"](tiny.rated_texts().set_axis(["ID", "Excerpt", "BT_easiness", "s.e."], axis=1))


@pytest.fixture
def server(monkeypatch, tmp_path):
    state = SimpleNamespace(status=200, body=WORKBOOK, missing=0, requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(state.status)
            self.send_header("Content-Type", "application/octet-stream")
            self.send_header("Content-Length", str(len(state.body) + state.missing))
            self.end_headers()
            self.wfile.write(state.body)

        do_POST = do_GET

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        address = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setattr(download, "CLEAR_URL", f"{address}/clear.xlsx")
        monkeypatch.setattr(download, "CLEAR_SHA256", hashlib.sha256(WORKBOOK).hexdigest())
        monkeypatch.setitem(kaggle_env._env_to_endpoint, kaggle_env.KaggleEnv.PROD, address)
        for name in ("KAGGLE_API_TOKEN", "KAGGLE_API_ENVIRONMENT"):
            monkeypatch.delenv(name, raising=False)
        environment = {"HOME": tmp_path, "KAGGLE_CONFIG_DIR": tmp_path, "KAGGLE_USERNAME": "user", "KAGGLE_KEY": "key"}
        for name, value in (environment | {"no_proxy": "127.0.0.1"}).items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        httpd.shutdown()


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_clear_is_fetched_once_with_its_licence_and_reads_by_its_own_names(server, cli):
    for _ in range(2):
        output = cli("download", "clear")
        assert (output.out, len(server.requests)) == ("data/clear/CLEAR_corpus_final.xlsx\n", 1)
        assert "non-commercial" in output.err
    found = rl.inspect(output.out.strip())
    assert (found["rows"], found["folds"][0]["fold"], found["columns"]["target_column"]) == (60, -1, "BT_easiness")


@pytest.mark.parametrize(
    ("change", "message"), [({"body": b"other"}, "checksum"), ({"status": 404}, "404"), ({"missing": 9}, "failed")]
)
def test_a_bad_download_is_not_kept(change, message, server, cli, tmp_path):
    vars(server).update(change)
    assert message in cli("download", "clear", status=1).err
    assert not files(tmp_path)


def test_a_users_own_files_are_left_alone(server, cli, tmp_path):
    (own := tmp_path / "CLEAR_corpus_final.xlsx").write_text("edited")
    for name in ("clear", "commonlit"):
        cli("download", name, "--out", tmp_path, status=2)
    assert (own.read_text(), server.requests) == ("edited", [])
    assert "'feedback-2021'" in cli("download", "feedback", status=2).err


def test_a_competition_is_fetched_through_kaggles_client(server, cli, tmp_path):
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        archive.writestr("train.csv", "essay_id,text,type\ne,cat,Claim\n")
        archive.writestr("train/e.txt", "cat dog")
    server.body = body.getvalue()
    table = cli("download", "feedback-effectiveness").out.strip()
    assert json.loads(server.requests[0]) == {"competitionName": "feedback-prize-effectiveness"}
    assert (rl.inspect(table)["documents"], rl.download("feedback-prize-effectiveness").samefile(table)) == (1, True)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("status", "message"),
    [(None, "needs your credentials"), (401, "refused your credentials"), (403, "commonlitreadabilityprize/rules")],
)
def test_kaggles_refusals_are_explained(status, message, server, cli, tmp_path, monkeypatch):
    server.status = status
    if status is None:
        monkeypatch.delenv("KAGGLE_KEY")
    assert message in cli("download", "commonlit", status=2).err
    assert not files(tmp_path)
