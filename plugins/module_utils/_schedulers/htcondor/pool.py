# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The daemons of a pool. The collector goes on listing one that is dead, so each is also asked itself."""

from typing import Dict, List, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import clients
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.formats import ads
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_KNOBS = (
    *("COLLECTOR_HOST", "COLLECTOR_NAME", "DAEMON_LIST", "SCHEDD_NAME", "FULL_HOSTNAME", "UID_DOMAIN"),
    *("UPDATE_INTERVAL", "NEGOTIATOR_INTERVAL", "PREEMPTION_REQUIREMENTS", "MAX_JOBS_RUNNING", "MAX_JOBS_PER_OWNER"),
    *("MAX_JOBS_SUBMITTED", "MAX_HISTORY_LOG", "MAX_HISTORY_ROTATIONS", "SYSTEM_PERIODIC_HOLD", "GROUP_NAMES"),
)
CONFIG = clients.settings("config.txt", f"^({'|'.join(_KNOBS)})$")
_OF_COLLECTORS = (
    "Name",
    "Machine",
    "CondorVersion",
    "DaemonStartTime",
    "LastHeardFrom",
    "RecentUpdatesLost",
    "RecentUpdatesTotal",
)
COLLECTORS = clients.listing("collector.json", ("condor_status", "-collector"), _OF_COLLECTORS, readers.PROBE_S)
DAEMONS = clients.listing(
    "daemons.json",
    ("condor_status", "-any", "-constraint", 'MyType == "Scheduler" || MyType == "Negotiator"'),
    ("MyType", "Name", "Machine"),
)
_OWN_ATTRIBUTES = {
    "schedd": (
        *("Name", "RecentDaemonCoreDutyCycle", "ShadowsRunning", "MaxJobsRunning", "DaemonStartTime"),
        *("RecentJobsExitException", "JobsUnmaterialized"),
    ),
    "negotiator": ("Name", "DaemonStartTime", "LastNegotiationCycleEnd0", "LastNegotiationCycleDuration0"),
}
_AT_ONCE = 16


class Daemon(NamedTuple):
    name: str
    host: str
    ad: ads.Ad  # empty where it does not answer
    error: Optional[errors.SchedulerError]


def _direct(kind: str, name: str) -> replies.Call:
    argv = ("condor_status", f"-{kind}", "-direct", name)
    return clients.listing(replies.narrowed(f"{kind}.json", [name]), argv, _OWN_ATTRIBUTES[kind], clients.DAEMON_S)


class Pool:
    def __init__(self, client: clients.Client) -> None:
        self.client = client

    @asking.asked_once
    def config(self) -> Dict[str, str]:
        return self.client.settings(CONFIG)

    @asking.asked_once
    def collectors(self) -> List[ads.Ad]:
        return list(self.client.ads(COLLECTORS))

    def update_interval_s(self) -> int:
        given = self.config().get("UPDATE_INTERVAL", "")
        return int(given) if given.isdecimal() else 300

    def started_at(self) -> Optional[int]:
        """A collector's first ad lacks its start, but is made then."""
        return (
            max(
                (ad.moment("daemonstarttime") or ad.moment("lastheardfrom") or 0 for ad in self.collectors()), default=0
            )
            or None
        )

    def has_just_started(self) -> bool:
        """Then some daemons have not reported to the collector yet."""
        return self.client.source.now - (self.started_at() or self.client.source.now) < self.update_interval_s()

    def own_schedd(self) -> Optional[str]:
        """The name of the schedd that this host is meant to run."""
        config = self.config()
        if "SCHEDD" not in config.get("DAEMON_LIST", "").upper().replace(",", " ").split():
            return None
        name, host = config.get("SCHEDD_NAME"), config.get("FULL_HOSTNAME", "")
        return host if not name or host_names.same_host(name, host) else name if "@" in name else f"{name}@{host}"

    def _asked(self, kind: str, name: str, host: str) -> Daemon:
        try:
            for ad in list(self.client.ads(_direct(kind, name))):
                return Daemon(name, host, ad, None)
            return Daemon(name, host, ads.Ad(), errors.SchedulerError("unreachable", "It gave an empty answer."))
        except errors.SchedulerError as error:
            return Daemon(name, host, ads.Ad(), error)

    @asking.asked_once
    def _daemons(self) -> Dict[str, List[Daemon]]:
        listed = {
            ("schedd" if ad.text("mytype") == "Scheduler" else "negotiator", name): ad.text("machine") or name
            for ad in self.client.ads(DAEMONS)
            for name in [ad.text("name") or "-"]
            if not name.startswith("-")
        }
        own = self.own_schedd()
        if own and ("schedd", own) not in listed:  # one that was shut down has taken its ad away
            listed["schedd", own] = own.rpartition("@")[2]
        due = sorted(listed)
        found: Dict[str, List[Daemon]] = {kind: [] for kind in _OWN_ATTRIBUTES}
        for place, (kind, name) in enumerate(due):
            if not place % _AT_ONCE:
                self.client.source.start([_direct(*each) for each in due[place : place + _AT_ONCE]])
            found[kind].append(self._asked(kind, name, listed[kind, name]))
        return found

    def schedds(self) -> List[Daemon]:
        return self._daemons()["schedd"]

    def negotiators(self) -> List[Daemon]:
        return self._daemons()["negotiator"]

    def silence(self) -> Optional[str]:
        """A sentence, if a schedd does not answer."""
        names = [each.name for each in self.schedds() if each.error]
        return f"The schedd {', '.join(names[:5])} does not answer, so its jobs are not known." if names else None
