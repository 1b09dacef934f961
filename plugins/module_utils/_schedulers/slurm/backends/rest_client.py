# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Talks to slurmrestd: the token, the API version, and what a refusal means."""

import base64
import contextlib
import functools
import json
import re
from typing import Iterable, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, entry, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import faults
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    rest_controller,
    rest_replies as rest,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host, web

_VERSIONS = range(45, 39, -1)  # of v0.0.N, newest first
_OLDER_VERSIONS = range(39, 35, -1)
_REFUSAL_S = 5  # a token is refused at once, whereas a dead controller is tried for 10 s
_PASTED_TOKEN = re.compile(r"""(?s)\s*(?:export\s+)?(?:SLURM_JWT=|Bearer\s+)?["']?(.*?)["']?\s*\Z""")
_API_PATH = re.compile(r"(?<![:/])/+(?:slurm(?:db)?/v0\.0\.[0-9]+|openapi(?:\.json|\.yaml)?)(?:/.*)?$")


def _claims(token: str) -> records.Data:
    """They are not checked here. Slurm does that, and answers nothing unless they are true."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==").decode())
    except (IndexError, ValueError, RecursionError):
        return {}
    return claims if isinstance(claims, dict) else {}


def connect(options: entry.ApiOptions, own: this_host.Host) -> sources.Source:
    given_url = options.url.strip() or own.env.get("SLURMRESTD_URL", "").strip()
    if not given_url:
        raise errors.InputError("`backend: rest` needs slurmrestd's address. Set `rest_url`, or SLURMRESTD_URL.")
    token = _PASTED_TOKEN.sub(r"\1", options.token.strip() or own.env.get("SLURM_JWT", ""), count=1)
    user, claims = options.user.strip(), _claims(token)
    for name, value in (("`rest_token` or SLURM_JWT", token), ("`rest_user`", user)):
        if not re.fullmatch("[ -~]*", value):
            raise errors.InputError(f"{name} has several lines, or a character that is not ASCII. Give only its value.")
    headers = {name: value for name, value in (("X-SLURM-USER-TOKEN", token), ("X-SLURM-USER-NAME", user)) if value}
    url = _API_PATH.sub("", web.base_url(given_url))
    server = web.Server("slurmrestd", url, headers, token, options.validate_certs, options.ca_path)
    about = {
        # A reply's `meta.client.user` says root for every token.
        "user": user or rest.text(claims, "sun") or rest.text(claims, "username") or None,
        "credential": {"is_given": bool(token), "expires_at": rest.moment(claims, "exp")},
        "rest_max_jobs": options.max_jobs,
    }
    return web.Web(server, own, about)


def _get(name: str, path: str, limit_s: Optional[float] = None) -> replies.Call:
    return replies.Call(name, ("GET", path), rest.without_secrets, limit_s)


class RestClient:
    def __init__(self, answers: sources.Source) -> None:
        self._source = answers

    def _expired_at(self) -> Optional[int]:
        expires_at = rest.moment(self._source.about_host("credential", lambda _host: None), "expires_at")
        return expires_at if expires_at and expires_at <= self._source.now + 1 else None

    def _token_advice(self) -> str:
        if rest.at(self._source.about_host("credential", lambda _host: None), "is_given") is False:
            return "No token was given. Make one with `scontrol token`, and set `rest_token` or SLURM_JWT."
        if self._expired_at():
            when = wording.moment(self._expired_at() or 0)
            return f"The token expired at {when}. Make a new one with `scontrol token lifespan=SECONDS`."
        return (
            "The token is wrong or has expired, or it is not that of `rest_user`. Make one with `scontrol token`. "
            "slurm.conf and slurmdbd.conf both need AuthAltTypes=auth/jwt, with one key."
        )

    def read(self, answer: replies.Reply, key: str) -> records.Data:
        try:
            return rest.document(answer, key)
        except rest.Refused as refusal:
            if refusal.kind == "auth":
                raise rest.Refused("auth", f"{refusal} {self._token_advice()}") from refusal
            if self._expired_at():  # some releases then blame slurmdbd, or give no cause
                raise rest.Refused("auth", f"{answer.label} was refused. {self._token_advice()}") from refusal
            # On slurmdbd's paths a bad token can look just like a dead daemon.
            error = self.probe().error if "/slurmdb/" in answer.label and refusal.kind == "unreachable" else None
            raise (error if error and error.kind == "auth" else refusal) from None

    def _offers(self, number: int) -> bool:
        """A server of that age words even a good reply differently."""
        call = _get(f"ping-v0.0.{number}.json", f"/slurm/v0.0.{number}/ping", readers.PROBE_S)
        answer = self._source.run(call)
        return "Slurm" in answer.text() and answer.exit_code != 404

    def _no_common_version(self) -> errors.SchedulerError:
        offered = [f"v0.0.{number}" for number in reversed(_OLDER_VERSIONS) if self._offers(number)]
        known = f"This collection speaks v0.0.{_VERSIONS[-1]} to v0.0.{_VERSIONS[0]}, which need Slurm 23.11 or later."
        if not offered:
            paths = self._source.run(_get("openapi.json", "/openapi/v3", readers.PROBE_S)).text()
            offered = sorted(set(re.findall(r'"/slurm/(v[0-9.]{5,10})/', paths.replace("\\/", "/"))))[:20]
        if offered:
            return errors.SchedulerError(
                "config",
                f"slurmrestd offers only API {', '.join(offered)}. {known} "
                "Upgrade the older side, or use `backend: cli`.",
            )
        return errors.SchedulerError(
            "config",
            f"The server has no path like /slurm/v0.0.{_VERSIONS[-1]}/ping below `rest_url` (status 404). "
            "Check that it is slurmrestd, and give its address without that path.",
        )

    def _newest_ping(self) -> records.Data:
        """Each try has the same name, so a recording keeps only the last."""
        for number in _VERSIONS:
            answer = self._source.run(_get("ping.json", f"/slurm/v0.0.{number}/ping", readers.PROBE_S))
            with contextlib.suppress(rest.NotServed):
                return self.read(answer, "pings")
        raise self._no_common_version()

    def _any_saved_reply(self) -> Optional[records.Data]:
        """In a folder without a ping, a reply is itself the proof of an answer."""
        for subject, key in (("diag", "statistics"), ("nodes",) * 2, ("partitions",) * 2, ("jobs",) * 2):
            answer = asking.unless_absent(functools.partial(self._source.run, _get(f"{subject}.json", "/")))
            if answer:
                return self.read(answer, key)
        return None

    @asking.asked_once
    def _ping(self) -> records.Data:
        found = asking.or_next_best(self._newest_ping, self._any_saved_reply) or {}
        told = re.search(r"v0\.0\.([0-9]{2})\b", f"{found['label']} {rest.text(found, 'meta.plugin.data_parser')}")
        if not told or int(told.group(1)) < _VERSIONS[-1]:
            raise errors.SchedulerError("config", f"{found['label']} is not of API v0.0.{_VERSIONS[-1]} or later.")
        return dict(found, version=int(told.group(1)))

    @property
    def version(self) -> int:
        """The N of v0.0.N."""
        return int(self._ping()["version"])

    @property
    def max_jobs(self) -> int:
        """0 where there is no limit, as for replies that were saved by hand."""
        return self._source.about_host_as("rest_max_jobs", lambda _host: None, int) or 0

    @asking.asked_once
    def statistics(self) -> records.Data:
        return self.ask("diag.json", "slurm/diag", "statistics")

    def meta(self, path: str) -> Optional[str]:
        value = rest.at(self._ping(), f"meta.{path}")
        return value if isinstance(value, str) else None

    def call(self, name: str, path: str, limit_s: Optional[float] = None) -> replies.Call:
        """`path` is like `slurm/nodes`, without the version."""
        daemon, _slash, subject = path.partition("/")
        return _get(name, f"/{daemon}/v0.0.{self.version}/{subject}", limit_s)

    def ask(self, name: str, path: str, key: str, limit_s: Optional[float] = None) -> records.Data:
        return self.read(self._source.run(self.call(name, path, limit_s)), key)

    def has_dbd(self) -> bool:
        return "slurmdbd" in (self.meta("plugin.accounting_storage") or "")

    def accounting(self, call: replies.Call, key: str) -> records.Data:
        """With `argv`, the request that was answered, which in a recording may be another."""
        answer = self._source.run(call)
        try:
            return dict(self.read(answer, key), argv=answer.argv)
        except rest.NotServed:
            if self.has_dbd():
                raise errors.NoAccounting(
                    "This slurmrestd does not serve accounting. Start it with `-s slurmctld,slurmdbd`."
                ) from None
            raise errors.NoAccounting(
                "Finished jobs need AccountingStorageType=accounting_storage/slurmdbd in slurm.conf."
            ) from None

    def _after_a_failed_ping(self, controllers: List[records.Controller]) -> readers.Probe:
        """A ping says DOWN also to a bad token, and to a user who is past their rate limit."""
        untold = [each._replace(up=None) for each in controllers]
        if any("authentication" in rest.text(row, "status") for row in rest.rows(self._ping(), "pings")):
            message = f"slurmctld refuses the token. {self._token_advice()}"
            return readers.Probe(untold, errors.SchedulerError("auth", message), undecided=True)
        try:
            self.ask("refusal.json", "slurm/diag", "statistics", _REFUSAL_S)
        except errors.SchedulerError as error:
            if error.kind == "auth":
                return readers.Probe(untold, error, undecided=True)
            return readers.Probe(controllers, faults.no_answer(each.host for each in controllers))
        return readers.Probe(untold if len(untold) > 1 else [each._replace(up=True) for each in untold])

    @asking.asked_once
    def probe(self) -> readers.Probe:
        """Where slurmrestd itself gives no answer, nothing is known of the controller."""
        try:
            if "pings" not in self._ping():
                return readers.Probe(())
            controllers = rest.read_rows(self._ping(), "pings", rest_controller.controller)
        except errors.SchedulerError as error:
            return readers.Probe((), error, undecided=True)
        if any(each.up for each in controllers):
            return readers.Probe(controllers)
        return self._after_a_failed_ping(controllers)


def repeated(key: str, values: Iterable[object]) -> str:
    """A list in a query. slurmrestd refuses commas there."""
    return "&".join(f"{key}={value}" for value in values)
