"""A Hugging Face hub with one model, on loopback."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME = "someone/tiny"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits, self.refs, self.requests = {}, {}, []
        self.refusal = None
        """A pattern of paths, and the status and error code that they get."""

    def push(self, folder):
        """Make the folder's files the main branch, and return the commit."""
        commit = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[commit] = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.refs |= {"main": commit, commit: commit}
        return commit

    def answer(self, path):
        """Status, headers and body."""
        if self.refusal and re.search(self.refusal[0], path):
            return self.refusal[1], {"X-Error-Code": self.refusal[2]}, b""
        file = re.fullmatch(f"/{NAME}/resolve/([^/]+)/(.+)", path)
        api = re.fullmatch(f"/api/models/{NAME}(?:/(revision|tree)/([^/]+)(/.+)?)?", path)
        if not (file or api):
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        commit = self.refs.get(file[1] if file else api[2] or "main")
        if commit is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        files, headers = self.commits[commit], {"X-Repo-Commit": commit}
        if file and file[2] in files:
            return 200, headers | {"ETag": hashlib.sha1(files[file[2]]).hexdigest()}, files[file[2]]
        if file or api[3]:
            return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
        tree = [{"type": "file", "path": name, "size": len(files[name]), "oid": "0" * 40} for name in files]
        return 200, headers, json.dumps(tree if api[1] == "tree" else {"id": NAME, "sha": commit}).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        status, headers, body = self.server.answer(self.path.partition("?")[0])
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass
