# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Disabled queues, and a calendar as the window. An advance reservation is refused while jobs without a limit run.

A window is a host group, a calendar that each queue has for that group, and a queue of its own for test jobs, with a
list of their users. All have one name. The group is made first and removed last, and the own queue tells the times.
"""

import re
import time
from typing import Dict, Iterator, List, Mapping, Optional, Sequence, Set, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, downtime, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, windows, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    clients,
    plans as gridengine_plans,
    queue_settings,
    reader as gridengine_reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import marks, qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_OF_THE_OWN_QUEUE = {
    **dict.fromkeys(("calendar", "xuser_lists", "projects", "xprojects", "subordinate_list", "pe_list"), "NONE"),
    **dict.fromkeys(("load_thresholds", "suspend_thresholds", "ckpt_list", "user_lists", "complex_values"), "NONE"),
    **dict.fromkeys(("h_rt", "s_rt"), "INFINITY"),
    "slots": "1",
    "qtype": "BATCH",
    "initial_state": "default",
}
_TRIAL = f"{windows.PREFIX}.trial"  # no window can have this name
_TRIAL_S = 600


def _days_off(starts_at: int, ends_at: int) -> Iterator[str]:
    """In this host's time zone."""
    while starts_at < ends_at:
        start = time.localtime(starts_at)
        midnight = int(time.mktime((*start[:2], start.tm_mday + 1, 0, 0, 0, 0, 0, -1)))
        until = "24:00:00" if ends_at >= midnight else time.strftime("%H:%M:%S", time.localtime(ends_at))
        yield time.strftime(f"%d.%m.%Y=%H:%M:%S-{until}=off", start)
        starts_at = midnight


class GridEngineDowntime(downtime.Downtime):
    @property
    def _client(self) -> clients.Client:
        return cast(gridengine_reader.GridEngineReader, self.reader).client

    def _words(self, *arguments: str) -> List[str]:
        """qconf fails where there is nothing to list."""
        reply = self.reader.source.run(replies.Call(replies.narrowed("objects.txt", arguments), ("qconf", *arguments)))
        words = reply.text().replace(",", " ").split()
        if not re.search(r"^no .* defined|does not exist", reply.stderr):
            self._client.check(reply)
        return [] if reply.exit_code else words

    def _saved(self, kind: str, name: str, settings: Mapping[str, str]) -> plans.Step:
        """The step that adds the object, or replaces it."""
        action = "M" if name in self._words(f"-s{kind}l") else "A"
        return plans.Step(("qconf", f"-{action}{kind}"), "".join(f"{key} {value}\n" for key, value in settings.items()))

    def _deleted(self, kind: str, name: str) -> List[plans.Step]:
        option = "-dul" if kind == "u" else f"-d{kind}"
        return [plans.Step(("qconf", option, name))] if name in self._words(f"-s{kind}l") else []

    def _group(self, name: str, hosts: Sequence[str]) -> plans.Step:
        return self._saved("hgrp", name, {"group_name": name, "hostlist": " ".join(hosts)})

    def _calendar(self, name: str, starts_at: int, ends_at: int) -> plans.Step:
        year = " ".join(_days_off(starts_at, ends_at))
        return self._saved("cal", name, {"calendar_name": name, "year": year, "week": "NONE"})

    def switch(self, before: records.Queue, wanted: downtime.Switch) -> Sequence[plans.Step]:
        """A host group remembers the instances that were disabled before, so that those stay disabled."""
        if not wanted.accepting:
            raise errors.Unsupported("refuse the jobs of one queue. Remove `accepting`, and set `scheduling: false`")
        name, group = wanted.name, f"@hpc_disabled_in_{wanted.name}"
        nodes = [node for node in self.reader.nodes(records.Query()) if name in node.queues]
        drained = [node for node in nodes if "marked" in node.conditions]
        if not wanted.scheduling:
            kept = [node.name for node in nodes if name in node.closed_queues and name not in node.drained_queues]
            memory = [self._group(group, kept)] if kept else self._deleted("hgrp", group)
            return [*memory, plans.Step(("qmod", "-d", name))]
        kept = self._words("-shgrp_resolved", group)
        steps = [  # a node that was drained meanwhile gets its instance back with its resume
            step
            for node in drained
            if name not in node.drained_queues and node.name not in kept
            for machine in [
                plans.Machine(node.name, node.conditions, open_queues=[name], drained_queues=node.drained_queues)
            ]
            for step in gridengine_plans.GridEnginePlanner().drain([machine], node.drain_reasons[0], False).steps
        ]
        staying = {*kept, *(node.name for node in drained)}
        instances = [f"{name}@{node.name}" for node in nodes if node.name not in staying]
        return [*steps, *plans.steps_for(("qmod", "-e"), instances), *self._deleted("hgrp", group)]

    @asking.asked_once
    def _settings(self) -> Dict[str, Dict[str, str]]:
        return queue_settings.read(self._client, sorted(queue.name for queue in self.reader.queues(records.Query())))

    def _queues_on(self, machines: Sequence[str]) -> Set[str]:
        own = set(machines)
        return {queue for node in self.reader.nodes(records.Query()) if node.name in own for queue in node.queues}

    def _attached(self, key: str) -> Set[str]:
        return {name for name, own in self._settings().items() if f"[@{key}={key}]" in own["calendar"]}

    def window(self, name: str) -> Optional[downtime.Window]:
        key = windows.PREFIX + name
        for each in (each for each in self.reader.reservations() if each.key == key):
            found = downtime.Window(
                name, each.starts_at or 0, each.ends_at or 0, each.nodes or (), self._words("-su", key)
            )
            return found._replace(key=key, is_whole=self._queues_on(found.machines) <= self._attached(key))
        return (
            downtime.Window(name, 0, 0, (), (), key=key, is_whole=False) if self._words("-shgrp", f"@{key}") else None
        )

    def _own_queue(self, name: str, machines: Sequence[str], **settings: str) -> plans.Step:
        """It has an ordinary queue's prolog, shell and limits, so that a test job proves those too."""
        model = min(self._queues_on(machines), key=lambda queue: (queue != "all.q", queue), default=None)
        if model is None:
            raise errors.InputError("These nodes have no queue, so there is nothing to keep free. Check `nodes`.")
        return self._saved("q", name, {"qname": name, **self._settings()[model], **_OF_THE_OWN_QUEUE, **settings})

    def make(self, wanted: downtime.Window, existing: Optional[downtime.Window]) -> Sequence[plans.Step]:
        key, queues = windows.PREFIX + wanted.name, sorted(self._queues_on(wanted.machines))
        others = [name for name in queues if self._settings()[name]["calendar"] not in ("NONE", f"NONE,[@{key}={key}]")]
        if others:
            raise errors.InputError(
                f"A queue can have only one calendar, and {wording.listed(others)} has one already. "
                "Add the window to that calendar with `qconf -mcal`, or remove the other window."
            )
        users = {"name": key, "type": "ACL", "fshare": "0", "oticket": "0", "entries": ",".join(wanted.users)}
        times = f"{marks.WINDOW_COMPLEX}={wanted.starts_at}-{wanted.ends_at}"
        due = [f"{name}@@{key}" for name in queues if name not in self._attached(key)]
        return [
            self._group(f"@{key}", wanted.machines),
            self._calendar(key, wanted.starts_at, wanted.ends_at),
            *plans.steps_for(("qconf", "-rattr", "queue", "calendar", key), due),
            self._saved("u", key, users),
            self._own_queue(key, wanted.machines, hostlist=f"@{key}", user_lists=key, complex_values=times),
        ]

    def remove(self, existing: downtime.Window) -> Sequence[plans.Step]:
        key = existing.key
        return [
            *(
                plans.Step(("qconf", "-purge", "queue", "calendar", f"{name}@@{key}"))
                for name in sorted(self._attached(key))
            ),
            *(step for kind in ("q", "cal", "u") for step in self._deleted(kind, key)),
            *self._deleted("hgrp", f"@{key}"),
        ]

    def is_inside(self, job: records.Job, window: downtime.Window) -> bool:
        return job.state in records.ON_NODE_STATES and window.key in job.queues

    def late_starts(self) -> Optional[str]:
        words = self._words("-ssconf")
        if dict(zip(words, words[1:])).get("max_reservation") != "0":
            return None
        return (
            "Before the window, Grid Engine also starts jobs that will run into it, because max_reservation is 0. "
            "Set that to 1 or more with `qconf -msconf`."
        )

    def trial(self, wanted: downtime.Window) -> downtime.Trial:
        """A calendar is in the qmaster's time zone, which nothing tells. So a queue tries one that is off now."""

        def check() -> None:
            call = self._client.qstat("trial.xml", "-f", *clients.NO_JOBS, "-q", _TRIAL)
            if not any("D" in each.letters for each in qstat.read_listing(self._client.ask(call)).instances):
                raise errors.InputError(
                    "The qmaster's time zone or clock differs from this host's, so the window would be misplaced. "
                    "Run this on the qmaster's host, or give the task the qmaster's TZ in `environment`."
                )

        now = self.reader.source.now
        queue = self._own_queue(_TRIAL, wanted.machines, hostlist=wanted.machines[0], slots="0", calendar=_TRIAL)
        undo = [plans.Step(("qconf", option, _TRIAL)) for option in ("-dq", "-dcal")]
        return downtime.Trial([self._calendar(_TRIAL, now - _TRIAL_S, now + _TRIAL_S), queue], check, undo)
