"""An HTTP server on the loopback interface that stands where slurmrestd would.

It passes requests on to a lab's real slurmrestd, or answers from captures. A test puts faults in front of either.
"""

from __future__ import annotations

import base64
import csv
import http.client
import json
import os
import re
import socket
import ssl
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness.direct import CAPTURES
from lab.slurm import SlurmLab

TOKEN_HEADER = "X-SLURM-USER-TOKEN"
#: For a client of these servers. Ansible loads the system's certificates for each request, which is slow.
CLIENT_ENVIRONMENT = {"no_proxy": "127.0.0.1", "SSL_CERT_FILE": os.devnull}


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes | Iterable[bytes] = b""
    headers: Mapping[str, str] = field(default_factory=dict)


Upstream = Callable[[str, Mapping[str, str]], Answer]


def unsigned_token(user: str = "root", **claims: object) -> str:
    """It has the shape of a real one. Only a server that answers from captures takes it."""
    payload = base64.urlsafe_b64encode(json.dumps({"sun": user, **claims}).encode()).decode().rstrip("=")
    return f"eyJhbGciOiJIUzI1NiJ9.{payload}.c2lnbmVkLWJ5LW5vYm9keQ"


def _captures(release: str) -> list[dict[str, str]]:
    with (CAPTURES / "slurmrestd" / release / "COMMANDS.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


def captured(release: str, file: str) -> Answer:
    (status,) = (row["status"] for row in _captures(release) if row["file"] == file)
    return Answer(int(status), (CAPTURES / "slurmrestd" / release / file).read_bytes())


def from_captures(release: str) -> Upstream:
    """What that release answered to root, whatever the query."""
    files = {row["request"][4:]: row["file"] for row in _captures(release) if row["situation"] == "root's token"}
    return lambda path, _headers: captured(release, files.get(path.partition("?")[0], "unknown-version.txt"))


def from_lab(lab: SlurmLab) -> Upstream:
    def ask(path: str, headers: Mapping[str, str]) -> Answer:
        with closing(http.client.HTTPConnection("head")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(lab.path(lab.rest_socket)))
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return Answer(response.status, response.read())

    return ask


class _Handler(BaseHTTPRequestHandler):
    server: WebServer

    def do_GET(self) -> None:
        headers = {name.upper(): value for name, value in self.headers.items()}
        self.server.requests.append((self.path, headers))
        fault = next((each for pattern, each in self.server.faults.items() if re.search(pattern, self.path)), None)
        answer = fault if isinstance(fault, Answer) else (fault or self.server.upstream)(self.path, headers)
        length = {"Content-Length": str(len(answer.body))} if isinstance(answer.body, bytes) else {}
        with suppress(OSError):  # the client may have given up
            self.send_response(answer.status)
            for name, value in {**length, **answer.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [answer.body] if isinstance(answer.body, bytes) else answer.body:
                self.wfile.write(piece)

    def log_message(self, *_: Any) -> None:
        """`requests` is the log."""


class WebServer(ThreadingHTTPServer):
    """A key of `faults` is a pattern for paths. `closing` is set at the end, for answers that stall until then."""

    request_queue_size = 32

    def __init__(self, upstream: Upstream, certificate: Path | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream
        self.faults: dict[str, Answer | Upstream] = {}
        self.requests: list[tuple[str, dict[str, str]]] = []
        self.closing = threading.Event()
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def asked(self, pattern: str) -> list[str]:
        return [path for path, _headers in self.requests if re.search(pattern, path)]

    def __exit__(self, *details: Any) -> None:
        self.closing.set()
        self.shutdown()
        super().__exit__(*details)
