"""Applies a policy's waivers to one check, and keeps what they held back."""

import fnmatch
from typing import Iterable, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import Finding
from ansible_collections.hpc.scheduler.plugins.module_utils._health.policy import Waiver
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import named_groups


class Waivers:
    def __init__(self, check: str, waivers: Iterable[Waiver], now: int) -> None:
        self._check = check
        self._waivers = [
            waiver
            for waiver in waivers
            if waiver.check in (None, check) and (waiver.expires_at is None or now < waiver.expires_at)
        ]
        self.waived: List[Data] = []

    def _hold(self, waiver: Waiver, finding: Finding) -> None:
        terms = {"expires_at": waiver.expires_at, "comment": waiver.comment}
        self.waived.append({"check": self._check, **finding._asdict(), **terms})

    def _for_reason(self, reason: Optional[str]) -> List[Waiver]:
        """A waiver that names only a check is applied to its whole finding instead."""
        return [
            waiver
            for waiver in self._waivers
            if (waiver.reason.search(reason or "") if waiver.reason else waiver.nodes or waiver.queues)
        ]

    def nodes(self, groups: Iterable[Data]) -> Sequence[Data]:
        kept = []
        for whole in groups:
            group = dict(whole)
            for waiver in self._for_reason(group.get("reason")):
                if waiver.queues or not group["count"]:
                    continue
                names = hostlists.members(group["hostlist"])
                held = [name for name in names if not waiver.nodes or waiver.nodes(name)]
                count = len(held) if waiver.nodes else group["count"]
                if count:
                    subject = named_groups([{**group, "hostlist": hostlists.fold(held)}])
                    self._hold(waiver, Finding("warning", subject, "", count))
                    group.update(hostlist=hostlists.fold(set(names) - set(held)), count=group["count"] - count)
            if group["count"]:
                kept.append(group)
        return kept

    def queue(self, name: str, reason: Optional[str]) -> bool:
        for waiver in self._for_reason(reason):
            if not waiver.nodes and any(fnmatch.fnmatchcase(name, glob) for glob in waiver.queues or "*"):
                self._hold(waiver, Finding("warning", f"{name} ({reason})", "", 1))
                return False
        return True

    def findings(self, findings: Iterable[Finding]) -> List[Finding]:
        kept = []
        whole = [waiver for waiver in self._waivers if not (waiver.nodes or waiver.queues or waiver.reason)]
        for finding in findings:
            if whole:
                self._hold(whole[0], finding)
            else:
                kept.append(finding)
        return kept
