"""As much of the Hub's HTTP interface as the real client needs to push and pull a model."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.repos = f"http://127.0.0.1:{self.server_port}", {}

    def commit(self, repo):
        return hashlib.sha1(b"".join(self.repos[repo].values())).hexdigest()


def blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, body, status=200, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/repos/create":
            repo = "{organization}/{name}".format(**json.loads(body))
            hub.repos.setdefault(repo, {})
            self.reply({"url": f"{hub.url}/{repo}"})
        elif "/preupload/" in self.path:
            modes = {"uploadMode": "regular", "shouldIgnore": False}
            self.reply({"files": [{"path": file["path"], **modes} for file in json.loads(body)["files"]]})
        elif match := re.match(r"/api/models/(.+)/commit/", self.path):
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            hub.repos[match[1]] |= {file["path"]: base64.b64decode(file["content"]) for file in files}
            self.reply(
                {"commitUrl": f"{hub.url}/{match[1]}/commit/{hub.commit(match[1])}", "commitOid": hub.commit(match[1])}
            )
        else:
            self.reply({})

    def do_GET(self):
        match = re.match(r"/(?:api/models/)?([^/]+/[^/]+)(?:/(\w+)/[^/]+/?(.*))?", unquote(urlparse(self.path).path))
        if not match or match[1] not in self.server.repos:
            return self.reply({}, 404, {"X-Error-Code": "RepoNotFound"})
        repo, action, name = match.groups()
        files, commit = self.server.repos[repo], self.server.commit(repo)
        if action == "resolve" and name in files:
            return self.reply(files[name], headers={"ETag": blob_id(files[name]), "X-Repo-Commit": commit})
        if name:
            return self.reply({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        if action == "tree":
            return self.reply(
                [{"type": "file", "path": n, "size": len(c), "oid": blob_id(c)} for n, c in files.items()]
            )
        return self.reply({"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in files]})

    do_HEAD = do_GET
