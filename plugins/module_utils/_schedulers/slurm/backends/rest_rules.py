# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Licences, fair share and limits through slurmrestd. The limits are slurmdbd's, which does not count their use."""

import urllib.parse
from typing import Callable, Dict, List, Mapping, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface, rest_client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import rest_replies as rest
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import limits

# Where each setting stands in an object. v0.0.40 lacks the GrpSubmitJobs and GrpTRESMins of a QOS.
_OF_ASSOCIATIONS = {
    "GrpJobs": "jobs.per.count",
    "GrpSubmitJobs": "jobs.per.submitted",
    "GrpWall": "per.account.wall_clock",
    "GrpTRES": "tres.total",
    "GrpTRESMins": "tres.group.minutes",
    "GrpTRESRunMins": "tres.group.active",
    "MaxJobs": "jobs.active",
    "MaxSubmitJobs": "jobs.total",
    "MaxWall": "jobs.per.wall_clock",
    "MaxTRESPerJob": "tres.per.job",
    "MaxTRESPerNode": "tres.per.node",
    "MaxTRESMinsPerJob": "tres.minutes.per.job",
}
_OF_QOS = {
    "GrpJobs": "max.active_jobs.count",
    "GrpSubmitJobs": "max.jobs.count",
    "GrpWall": "max.wall_clock.per.qos",
    "GrpTRES": "max.tres.total",
    "GrpTRESMins": "max.tres.minutes.total",
    "GrpTRESRunMins": "max.tres.minutes.per.qos",
    "MaxWall": "max.wall_clock.per.job",
    "MaxTRESPerJob": "max.tres.per.job",
    "MaxTRESPerNode": "max.tres.per.node",
    "MaxTRESMinsPerJob": "max.tres.minutes.per.job",
    "MinTRESPerJob": "min.tres.per.job",
    **{
        f"{setting}Per{holder.capitalize()}": f"max.{path}.per.{holder}"
        for holder in ("account", "user")
        for setting, path in (
            ("MaxJobs", "jobs.active_jobs"),
            ("MaxSubmitJobs", "jobs"),
            ("MaxTRES", "tres"),
            ("MaxTRESRunMins", "tres.minutes"),
        )
    },
}


def _figures(data: object, paths: Mapping[str, str]) -> limits.Figures:
    found: Dict[limits.Key, Tuple[float, Optional[float]]] = {}
    for setting, path in paths.items():
        maximum = rest.number(data, path)
        if maximum is not None:
            found[setting, "time" if "Wall" in setting else "jobs"] = (maximum, None)
        found.update(((setting, name), (int(count), None)) for name, count in rest.resources(data, path).items())
    return found


def _association(row: records.Data) -> limits.Association:
    return limits.Association(
        account=rest.needed(rest.text(row, "account"), "account"),
        user=rest.text(row, "user") or None,
        partition=rest.text(row, "partition") or None,
        parent=rest.text(row, "parent_account") or None,
        limits=_figures(row.get("max"), _OF_ASSOCIATIONS),
    )


def _qos(row: records.Data) -> limits.Qos:
    """The TRES limits of a relative QOS are percentages of a whole that slurmdbd does not know."""
    figures = _figures(row.get("limits"), _OF_QOS)
    if "RELATIVE" in rest.strings(row, "flags"):
        figures = {
            key: pair for key, pair in figures.items() if "TRES" not in key[0] or "Mins" in key[0] or not pair[0]
        }
    return limits.Qos(name=rest.needed(rest.text(row, "name"), "name"), limits=figures, by_holder={})


def _license(row: records.Data) -> rules.License:
    figures = {key.lower(): rest.number(row, key) for key in ("Total", "Used", "Free", "Reserved")}
    return rules.License(name=rest.needed(rest.text(row, "LicenseName"), "name"), **figures)


def _fraction(row: records.Data, path: str) -> Optional[float]:
    """A share, rounded to the six digits that sshare prints."""
    value = rest.at(row, path)
    return round(float(value), 6) if isinstance(value, (int, float)) and 0 <= value < 2**31 else None


def _share(row: records.Data) -> rules.Share:
    is_user, name = "USER" in rest.strings(row, "type"), rest.needed(rest.text(row, "name"), "name")
    shares, factor = rest.number(row, "shares"), _fraction(row, "fairshare.factor")
    return rules.Share(
        account=rest.text(row, "parent") if is_user else name,
        user=name if is_user else None,
        queue=rest.text(row, "partition") or None,
        shares=None if shares == 2**31 - 1 else shares,  # that stands for `parent`
        target_share=_fraction(row, "shares_normalized"),
        used_share=_fraction(row, "effective_usage"),
        factor=factor if is_user else factor or None,  # with Fair Tree an account has none, which reads 0
    )


class RestRules(interface.RuleCalls):
    tells_use = False

    def __init__(
        self, client: rest_client.RestClient, notes: asking.Notes, settings: Callable[[], records.Data]
    ) -> None:
        self._notes = notes
        self._client = client
        self._settings = settings

    def licenses(self) -> List[rules.License]:
        return rest.read_rows(self._client.ask("licenses.json", "slurm/licenses", "licenses"), "licenses", _license)

    def shares(self) -> List[rules.Share]:
        if not self._client.has_dbd():
            return []
        found = self._client.ask("shares.json", "slurm/shares", "shares")
        found["shares"] = rest.at(found, "shares.shares") or []
        return [each for each in rest.read_rows(found, "shares", _share) if each.user or each.account != "root"]

    def _stored(self, subject: str, query: str = "", file: str = "") -> records.Data:
        try:
            return self._client.accounting(
                self._client.call(file or f"db-{subject}.json", f"slurmdb/{subject}{query}"), subject
            )
        except errors.NoAccounting as error:
            if self._client.has_dbd():
                raise errors.Unsupported("list limits through a slurmrestd without its slurmdbd plugin") from error
            return {subject: []}

    def _of_cluster(self) -> str:
        return "?cluster=" + urllib.parse.quote(str(self._settings().get("ClusterName")), errors="replace")

    @asking.asked_once
    def _associations(self) -> records.Data:
        return self._stored("associations", self._of_cluster())

    @asking.asked_once
    def _all_qos(self) -> records.Data:
        return self._stored("qos")

    def root_limit_tree(self) -> limits.LimitTree:
        found = asking.or_next_best(
            lambda: self._stored("associations", f"{self._of_cluster()}&account=root", "db-root.json"),
            self._associations,
        )
        return limits.LimitTree(
            rest.read_rows(found, "associations", _association), rest.read_rows(self._all_qos(), "qos", _qos)
        )

    def qos_options(self) -> Dict[str, limits.QosOptions]:
        return {
            rest.text(row, "name"): limits.QosOptions(
                "OVERRIDE_PARTITION_QOS" in rest.strings(row, "flags"), _fraction(row, "limits.factor") or 1
            )
            for row in rest.rows(self._all_qos(), "qos")
        }

    def limit_tree(self) -> limits.LimitTree:
        associations = rest.read_rows(self._associations(), "associations", _association)
        for row in rest.rows(self._all_qos(), "qos"):
            if "RELATIVE" in rest.strings(row, "flags"):
                self._notes.warn(
                    f"QOS {rest.text(row, 'name')} has relative limits, which are left out. `backend: cli` shows them."
                )
        return limits.LimitTree(associations, rest.read_rows(self._all_qos(), "qos", _qos))

    def default_qos(self, cluster: str) -> List[str]:
        """Without a default, an association has its only QOS, or `normal`."""
        users = [row for row in rest.rows(self._associations(), "associations") if rest.text(row, "user")]
        return [
            rest.text(row, "default.qos") or (allowed[0] if len(allowed) == 1 else "normal")
            for row in [row for row in users if row["user"] != "root"] or users
            for allowed in [rest.strings(row, "qos")]
        ]
