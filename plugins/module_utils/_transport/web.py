# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Answers from a scheduler's HTTP interface. Only a task that uses one imports this file.

A call's `argv` is the method and the path. Its reply's `exit_code` is the status, and its `stderr` a redirect's target.
"""

import http.client
import socket
import ssl
import threading
import time
import urllib.error
import urllib.parse
from typing import Any, Callable, Dict, Mapping, NamedTuple, Optional, Sequence, Tuple, Union

from ansible.module_utils import urls

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, secrets
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host

_SHORTEST_SECRET = 8  # a shorter one protects nothing, and masking it would damage the answers


class Server(NamedTuple):
    name: str  # for messages
    url: str
    headers: Mapping[str, str]
    secret: str  # masked in whatever comes back, since some proxies repeat a request in their error pages
    validate_certs: bool
    ca_path: Optional[str]


class _Answer(NamedTuple):
    status: int
    location: str
    body: bytes


def base_url(given: str) -> str:
    """Messages don't repeat it, since it may hold a password."""
    fix = "Give one like https://head.example.org:6820."
    try:
        parts = urllib.parse.urlsplit(given.strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not all(" " < letter <= "~" for letter in given.strip()):
        raise errors.InputError(f"`rest_url` must be http:// or https://, a host and perhaps a port and a path. {fix}")
    if "@" in parts.netloc + parts.path:
        raise errors.InputError(f"`rest_url` holds a user or a password, and only `rest_token` is sent. {fix}")
    return f"{parts.scheme}://{parts.netloc}{parts.path}".rstrip("/")


def _body(response: Any, deadline: float) -> bytes:
    pieces, size = [], 0
    for piece in iter(lambda: response.read1(replies.MIB), b""):
        pieces.append(piece)
        size += len(piece)
        if time.monotonic() > deadline:
            raise socket.timeout
        if size > replies.MAX_TEXT_BYTES:
            raise OverflowError
    if response.length:  # what Content-Length has promised beyond this
        raise http.client.IncompleteRead(b"")
    return b"".join(pieces)


class _Request(threading.Thread):
    """A thread, because a socket's timeout ends neither a name lookup nor a reply that trickles."""

    def __init__(self, server: Server, path: str, deadline: float) -> None:
        super().__init__(daemon=True)
        self._server = server
        self._path = path
        self.deadline = deadline
        self.outcome: Union[_Answer, Exception] = socket.timeout()
        self.start()

    def _answer(self) -> _Answer:
        try:
            response = urls.open_url(
                self._server.url + self._path,
                headers={"Accept": "application/json", **self._server.headers},
                timeout=max(self.deadline - time.monotonic(), 0.001),
                validate_certs=self._server.validate_certs and self._server.url.startswith("https:"),
                ca_path=self._server.ca_path,
                follow_redirects="none",
                use_netrc=False,
                use_proxy=self._server.url.startswith("https:"),  # over plain HTTP a proxy would see the token
                decompress=False,
            )
        except urllib.error.HTTPError as refusal:
            with refusal:
                return _Answer(refusal.code, refusal.headers.get("Location", ""), _body(refusal.fp, self.deadline))
        with response:
            return _Answer(response.status, "", _body(response, self.deadline))

    def run(self) -> None:
        try:
            self.outcome = self._answer()
        except Exception as error:  # `Web.run` turns it into a message
            self.outcome = error


class Web(sources.Source):
    """`about` is what `about_host` answers. This host may be no part of the cluster, so it is not looked at."""

    def __init__(self, server: Server, own: this_host.Host, about: Mapping[str, Any]) -> None:
        self.now = int(time.time())
        self._server = server
        self._host = own
        self._about = about
        self._started: Dict[Tuple[str, ...], _Request] = {}
        if server.ca_path:
            try:
                ssl.create_default_context(cafile=server.ca_path)
            except (OSError, ValueError) as error:
                raise errors.InputError(
                    f"`ca_path` {server.ca_path} can't be used: {error}. Name a PEM file on the task's host."
                ) from error

    def _masked(self, data: bytes) -> bytes:
        """The last part of a signed token is enough to rebuild it, so that is masked on its own too."""
        for secret in (self._server.secret, self._server.secret.rpartition(".")[2]):
            if len(secret) >= _SHORTEST_SECRET:
                for spelling in (secret, secret.replace("/", "\\/"), urllib.parse.quote(secret, safe="")):
                    data = data.replace(spelling.encode(), secrets.MASK.encode())
        return data

    def _quoted(self, text: str) -> str:
        return secrets.masked_text(self._masked(text.encode("utf-8", "replace")).decode())[:200]

    def _failure(self, call: replies.Call, label: str, error: Exception) -> errors.SchedulerError:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        where, words = f"{self._server.name} at {self._server.url}", ascii(self._quoted(str(cause)))
        if isinstance(cause, socket.timeout):
            if call.limit_s is not None and time.monotonic() < self._host.deadline:
                late = f"in {call.limit_s:g} s. Check it and the daemons behind it"
            else:
                late = f"before the timeout of {self._host.timeout_s:g} s ran out. "
                late += "Check it and the daemons behind it, or raise `timeout`"
            return errors.SchedulerError("timeout", f"{where} did not finish answering {label} {late}.")
        if isinstance(cause, (ssl.CertificateError, urls.SSLValidationError)) or "CERTIFICATE_VERIFY" in words:
            fix = "Use the name that it was issued for, and give its authority's certificate as `ca_path`."
            return errors.SchedulerError("config", f"The certificate of {where} is not trusted: {words}. {fix}")
        if isinstance(cause, ssl.SSLError):
            fix = "If it serves plain HTTP, begin `rest_url` with http://."
            return errors.SchedulerError("config", f"TLS with {where} failed: {words}. {fix}")
        if isinstance(cause, http.client.IncompleteRead):
            return errors.ParseError(f"The reply to {label} is cut off. Check {where}, and any proxy before it.")
        if isinstance(cause, OverflowError):
            return replies.Reply(call.name, call.argv, label).too_large("The reply", replies.MAX_TEXT_BYTES)
        fix = "Check that it runs, and the scheme, host and port in `rest_url`."
        if isinstance(cause, OSError):
            return errors.SchedulerError("unreachable", f"{where} does not answer {label}: {words}. {fix}")
        return errors.ParseError(f"{where} does not answer {label} in HTTP: {words}. {fix}")

    def _begin(self, call: replies.Call) -> _Request:
        if call.argv[0] != "GET":
            raise errors.InputError(f"`backend: rest` only reads, and can't run {call.argv[0]}. Set `backend: cli`.")
        deadline = min(self._host.deadline, time.monotonic() + (call.limit_s or self._host.timeout_s))
        return _Request(self._server, call.argv[1], deadline)

    def start(self, calls: Sequence[replies.Call]) -> None:
        for call in calls:
            if tuple(call.argv) not in self._started:
                self._started[tuple(call.argv)] = self._begin(call)

    def run(self, call: replies.Call) -> replies.Reply:
        request = self._started.pop(tuple(call.argv), None) or self._begin(call)
        request.join(max(request.deadline - time.monotonic(), 0))
        outcome, label = request.outcome, f"`{' '.join(call.argv).partition('?')[0]}`"
        if isinstance(outcome, Exception):
            raise self._failure(call, label, outcome) from None
        answer = replies.Reply(call.name, call.argv, label)
        answer.exit_code, answer.stderr = outcome.status, self._quoted(outcome.location.partition("?")[0])
        answer.chunks = iter([self._masked(outcome.body)])
        return answer

    def read(
        self, name: str, path: str, tail_bytes: Optional[int] = None, scrub: Optional[replies.Scrub] = None
    ) -> replies.Reply:
        raise errors.SchedulerError("absent", f"{self._server.name} does not serve the file {path}.")

    def about_host(self, key: str, ask: Callable[[Any], Any]) -> Any:
        """Its names only serve to find its own record among the nodes."""
        return ask(self._host) if key == "names" else self._about.get(key)

    def close(self, finished: bool = True) -> None:
        """Each request ends by itself at its deadline, and none keeps the process alive."""
        self._started.clear()
