# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads resource quotas from `qconf -srqs` and `qquota -xml`, and the share tree from `sge_share_mon -n`."""

import re
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

FILTERS = ("users", "projects", "pes", "queues", "hosts")

Filters = Mapping[str, str]  # by FILTERS, a list such as `alice,!bob` or, for each on its own, `{*}`

_SET = re.compile(r"(?ms)^\{\s*\n\s*name +(\S+)(.*?)^\}")
_RULE = re.compile(r"(?m)^\s*limit +(.*?) *\bto +(\S+) *$")
_QUOTA = re.compile(r"(?s)<qquota_rule name='([^']*)'>(.*?)</qquota_rule>")
_FILTER = re.compile(rf"<(x?)({'|'.join(FILTERS)})>([^<]*)<")
_LIMIT = re.compile(r"<limit resource='([^']*)' limit='([^']*)'(?: value='([^']*)')?")


class Quota(NamedTuple):
    """One resource of one rule."""

    rule: str  # like `SET/2`
    filters: Filters
    resource: str
    maximum: float
    used: Optional[float]
    earlier: Optional[Sequence[Filters]]  # in its set, where only the first rule that matches holds. None if not known


def quantity(text: Optional[str]) -> Optional[float]:
    """The text as a number, or None for a formula, a time or a word."""
    plain = values.number(text)
    return qstat.size(text) if plain is None else rules.figure(plain)


def defined(reply: replies.Reply) -> Dict[str, List[Quota]]:
    """The quotas of the enabled rule sets, by rule."""
    text = re.sub(r"\\\n *", "", reply.text())
    sets = _SET.findall(text)
    if len(sets) != len(re.findall(r"(?m)^\{", text)):
        raise reply.cut_off()
    found: Dict[str, List[Quota]] = {}
    for name, body in sets:
        earlier: List[Filters] = []
        for head, limits in _RULE.findall(body) if re.search(r"(?im)^\s*enabled +(true|1)", body) else ():
            words = head.split()
            filters = dict(zip(words[::2], words[1::2]))
            rule = f"{name}/{filters.pop('name', len(earlier) + 1)}"
            pairs = [(resource, quantity(value)) for resource, value in re.findall(r"([^,=]+)=([^,]*)", limits)]
            found[rule] = [
                Quota(
                    rule=rule,
                    filters=filters,
                    resource=resource,
                    maximum=maximum or 0,
                    used=None,
                    earlier=tuple(earlier),
                )
                for resource, maximum in pairs
                if maximum is not None
            ]
            earlier.append(filters)
    return found


def in_use(reply: replies.Reply) -> Iterator[Quota]:
    """qquota gives a rule once for each user, host or the like that it counts, and leaves out what is unused."""
    text = reply.text()
    if text.strip() and "</qquota_result>" not in text:
        raise errors.ParseError(f"{reply.label} is cut off or lists no quotas. It begins {errors.excerpt(text)}.")
    for rule, body in _QUOTA.findall(text):
        filters: Dict[str, List[str]] = {}
        for excluded, kind, name in _FILTER.findall(body):
            filters.setdefault(kind, []).append("!" * bool(excluded) + name)
        joined = {kind: ",".join(names) for kind, names in filters.items()}
        for resource, limit, value in _LIMIT.findall(body):
            maximum = quantity(limit)
            if maximum is not None and value:
                yield Quota(
                    rule=rule, filters=joined, resource=resource, maximum=maximum, used=quantity(value), earlier=None
                )


def shares(reply: replies.Reply) -> List[rules.Share]:
    nodes = [dict(re.findall(r"([\w%]+)=([^\t]*)", line)) for line in reply.lines() if "node_name=" in line]
    if not nodes:
        raise errors.ParseError(f"{reply.label} printed no share tree: {errors.excerpt(reply.stderr)}.")
    found = []
    for node in (node for node in nodes if node["node_name"] != "/"):
        user = node.get("user_name") or None
        path = node["node_name"].rpartition("/")[0] if user else node["node_name"]
        found.append(
            rules.Share(
                account=path.strip("/") or None,
                user=user,
                shares=values.integer(node.get("shares")),
                target_share=values.number(node.get("total%")),
                used_share=values.number(node.get("actual_share")),
            )
        )
    return found
