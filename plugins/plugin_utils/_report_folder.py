# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A folder of reports: which name each cluster has in it, and how a set of files is replaced."""

import contextlib
import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import Snapshot

_INDEX = ".clusters.json"


class Cluster(NamedTuple):
    """What tells one cluster from another, also while its scheduler does not answer."""

    scheduler: str  # its type and its own name. It is empty while that is not known
    machines: str  # a hostlist of its nodes and controllers
    hosts: str  # a hostlist of the inventory's hosts for which it was asked
    inventory: str


def cluster_of(facts: Snapshot, hosts: list[str], inventory: str) -> Cluster:
    scheduler, nodes = facts["scheduler"], facts.get("nodes")
    machines = [each["host"] for each in scheduler["controllers"]] + hostlists.expand(
        nodes["hostlist"] if nodes else ""
    )
    own = f"{scheduler['type']} {scheduler['cluster']}" if scheduler["cluster"] else ""
    return Cluster(own, hostlists.fold(machines), hostlists.fold(hosts), inventory)


def _overlap(one: str, other: str) -> bool:
    return not set(hostlists.expand(one)).isdisjoint(hostlists.expand(other))


def _differ(one: Cluster, other: Cluster) -> bool:
    """Many clusters keep a default name, so their machines must agree too."""
    if not (one.scheduler and other.scheduler):
        return False
    has_other_machines = bool(one.machines and other.machines) and not _overlap(one.machines, other.machines)
    return one.scheduler != other.scheduler or has_other_machines


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)


class ReportFolder:
    def __init__(self, path: str) -> None:
        self.path = Path(path).expanduser().resolve()

    def _known(self) -> dict[str, Cluster]:
        try:
            return {name: Cluster(*row) for name, row in json.loads((self.path / _INDEX).read_bytes()).items()}
        except (OSError, ValueError, TypeError, AttributeError):  # it only helps to keep the names
            return {}

    def name_for(self, cluster: Cluster, chosen: str, own_name: str | None, query_host: str) -> str:
        """The name that the user chose, else the scheduler's own, else the one that these hosts had before."""
        known = self._known()
        taken = {file_stem(name): other for name, other in known.items() if _differ(cluster, other)}
        if not (chosen or own_name):
            earlier = [name for name, other in known.items() if _overlap(cluster.hosts, other.hosts)]
            earlier = [name for name in earlier if known[name].inventory == cluster.inventory] or earlier
            return earlier[0] if len(earlier) == 1 else query_host
        names = [chosen] if chosen else [str(own_name), f"{own_name}-{query_host}"]
        if not chosen and names[0] in known and file_stem(names[0]) in taken:
            names[1:1] = [name for name, other in known.items() if other.scheduler and not _differ(cluster, other)]
        free = next((name for name in names if file_stem(name) not in taken), None)
        if free is None:
            raise InputError(
                f"The reports {file_stem(names[-1])}.* in {self.path} are those of another cluster "
                f"({taken[file_stem(names[-1])].scheduler}). Give each its own health_check_cluster_name, "
                f"or remove {_INDEX} there if that cluster is gone."
            )
        return free

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Clusters are judged side by side, and two must not take one name."""
        self.path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # some network file systems can't lock a folder
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def holds(self, files: Mapping[str, str]) -> bool:
        paths = {self.path / name: text.encode(errors="replace") for name, text in files.items()}
        return all(path.is_file() and path.read_bytes() == data for path, data in paths.items())

    def replace(self, files: Mapping[str, str]) -> None:
        """All are written before any takes its place. A new file follows the umask, and an old one keeps its mode."""
        drafts = {self.path / name: self.path / f".{name}.{os.getpid()}.new" for name in files}
        try:
            for (path, draft), text in zip(drafts.items(), files.values(), strict=True):
                if path.is_dir():
                    raise IsADirectoryError(0, f"{path.name} is a folder")
                with draft.open("w", encoding="utf-8", errors="replace") as file:
                    if path.exists():
                        shutil.copymode(path, draft)
                        with contextlib.suppress(PermissionError):
                            os.chown(draft, path.stat().st_uid, path.stat().st_gid)
                    file.write(text)
            for path, draft in drafts.items():
                draft.replace(path)
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    def write(self, name: str, cluster: Cluster, by_extension: Mapping[str, str]) -> None:
        known = self._known()
        earlier = known.get(name, cluster)
        hosts = hostlists.fold(hostlists.expand(f"{earlier.hosts},{cluster.hosts}"))
        known[name] = (cluster if cluster.scheduler else earlier)._replace(hosts=hosts)
        files = {f"{file_stem(name)}.{extension}": text for extension, text in by_extension.items()}
        self.replace({**files, _INDEX: json.dumps(known)})
