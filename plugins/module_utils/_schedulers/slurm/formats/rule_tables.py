# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads `scontrol -o show assoc_mgr`, `scontrol -o show licenses` and `sshare -P`."""

import re
from typing import Dict, Iterable, List, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import limits
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_ASSOCIATION = re.compile(
    r"ClusterName=\S* Account=(?P<account>.*?) UserName=(?:(?P<user>\S+)\((?P<uid>[0-9]+)\))? "
    r"Partition=(?P<partition>\S*) .*? ParentAccount=(?:(?P<parent>\S.*?)\([0-9]+\))? (?P<limits>.*? MinPrioThresh=)"
)
_QOS = re.compile(
    r"QOS=(?P<name>.*?)\([0-9]+\) (?P<limits>.*?) Account Limits=(?P<account>.*?) User Limits=(?P<user>.*)"
)
_HOLDER = re.compile(r" ([^{}]+?)(?:\([0-9]+\))?=\{(.*?)\}")
_SETTING = re.compile(r"\b((?:Grp|Max|MinTRES)\w+)=(\S+)")
_HAS_LIMIT = re.compile(r"=[0-9]")
_FIGURES = re.compile(r"(?:^|,)(?:([^,=]+)=)?([0-9]{1,20})(?:\(([0-9]{1,20}(?:\.[0-9]+)?)\))?")
_SUFFIXES = {"PU": "PerUser", "PA": "PerAccount", "PJ": "PerJob", "PN": "PerNode"}
_LICENSE = re.compile(r"(?m)^LicenseName=(.*?)\s+Total=([0-9]+) Used=([0-9]+) Free=([0-9]+)(?: Reserved=([0-9]+))?")


def _figures(text: str) -> limits.Figures:
    """A limit reads `3(2)`, with its use in brackets, or `cpu=3(2),mem=N(200)`. `N` or nothing means none."""
    found: Dict[limits.Key, Tuple[float, Optional[float]]] = {}
    for name, value in _SETTING.findall(text):
        if "Accrue" not in name and (value[0].isdecimal() or _HAS_LIMIT.search(value)):
            setting = "MaxWall" if name == "MaxWallPJ" else re.sub("P[UAJN]$", lambda end: _SUFFIXES[end.group()], name)
            for resource, maximum, used in _FIGURES.findall(value):
                key = (setting, resource or ("time" if "Wall" in name else "jobs"))
                found[key] = (int(maximum), rules.figure(float(used)) if used else None)
    return found


def _qos(line: str, names: Dict[str, str]) -> Optional[limits.Qos]:
    """The limits for each user and account show only beside those who have had a job. 22.05 names users by uid."""
    match = _QOS.match(line)
    if not match:
        return None
    own, by_holder = dict(_figures(match.group("limits"))), {}
    for per in ("account", "user"):
        for holder, text in _HOLDER.findall(match.group(per)):
            figures = by_holder[per, names.get(holder, holder) if per == "user" else holder] = _figures(text)
            own.update((key, (maximum, None)) for key, (maximum, _used) in figures.items())
    return limits.Qos(name=match.group("name"), limits=own, by_holder=by_holder)


def limit_tree(reply: replies.Reply) -> limits.LimitTree:
    associations, qos = [], []
    names: Dict[str, str] = {}
    has_title = False
    for line in reply.lines():
        has_title = has_title or line.startswith("Current Association Manager state")
        match = _ASSOCIATION.match(line)
        found = None if match else _qos(line, names)
        if match:
            account, user, uid, partition, parent, text = match.groups()
            names[uid] = user
            associations.append(
                limits.Association(
                    account=account, user=user, partition=partition or None, parent=parent, limits=_figures(text)
                )
            )
        elif found:
            qos.append(found)
        elif line.startswith(("ClusterName=", "QOS=")):
            raise errors.ParseError(f"{reply.label} has a damaged record: {errors.excerpt(line)}. Save it with -o.")
    if not has_title:
        raise errors.ParseError(f"{reply.label} printed no associations, but {errors.excerpt(reply.stderr)}.")
    return limits.LimitTree(associations, qos)


def _table(reply: replies.Reply, required: str) -> Iterable[Dict[str, str]]:
    header: List[str] = []
    for line in reply.lines():
        row = [cell.strip() for cell in line.split("|")]
        if len(row) == len(header):
            yield dict(zip(header, row))
        elif not header and required in row:
            header = row
    if not header:
        raise errors.ParseError(f"{reply.label} printed no table with the column {required}. Save it with -P.")


def qos_settings(reply: replies.Reply) -> Dict[str, limits.Figures]:
    """From sacctmgr, the limits for each user and account."""
    found = {}
    for row in _table(reply, "Name"):
        name = row.pop("Name")
        text = " ".join(f"{column}={_in_megabytes(value)}" for column, value in row.items() if value)
        found[name] = _figures(text.replace("MaxSubmitP", "MaxSubmitJobsP"))
    return found


def qos_options(reply: replies.Reply) -> Dict[str, limits.QosOptions]:
    return {
        row["Name"]: limits.QosOptions(
            "OverPartQOS" in row.get("Flags", ""), values.number(row.get("LimitFactor")) or 1
        )
        for row in _table(reply, "Name")
    }


def _in_megabytes(resources: str) -> str:
    """sacctmgr gives memory, and any other large number, the largest unit that fits."""

    def plain(match: "re.Match[str]") -> str:
        name, number, unit = match.groups()
        is_size = name == "mem" or name.startswith("bb/")
        return f"{name}={int(float(number) * 1024.0 ** ('KMGTP'.index(unit) + 1 - 2 * is_size))}"

    return re.sub(r"([^,=]+)=([0-9]{1,18}(?:\.[0-9]+)?)([KMGTP])", plain, resources)


def default_qos(reply: replies.Reply) -> List[str]:
    """For each user's association. Without a default it has its only QOS, or `normal`."""
    rows = [row for row in _table(reply, "User") if row["User"]]
    allowed = [
        (row.get("Def QOS"), row.get("QOS", "")) for row in [row for row in rows if row["User"] != "root"] or rows
    ]
    return [default or (names if names and "," not in names else "normal") for default, names in allowed]


def licenses(reply: replies.Reply) -> List[rules.License]:
    text = reply.text()
    found = [
        rules.License(name=name, total=int(total), used=int(used), free=int(free), reserved=values.integer(reserved))
        for name, total, used, free, reserved in _LICENSE.findall(text)
    ]
    if len(found) != text.count("LicenseName=") or not (found or "No licenses" in text):
        raise errors.ParseError(f"{reply.label} is cut off or lists no licences. It begins {errors.excerpt(text)}.")
    return found


def shares(reply: replies.Reply) -> List[rules.Share]:
    return [
        rules.Share(
            account=row["Account"],
            user=row.get("User") or None,
            queue=row.get("Partition") or None,
            shares=values.integer(row.get("RawShares")),
            target_share=values.number(row.get("NormShares")),
            used_share=values.number(row.get("EffectvUsage")),
            factor=values.number(row.get("FairShare")),
        )
        for row in _table(reply, "Account")
        if row["Account"] != "root" or row.get("User")  # the root is the whole
    ]
