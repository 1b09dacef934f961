# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The shared file systems that a host has or should have, and the space in its own folders."""

import os
import re
import shlex
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import faults
from ansible_collections.hpc.scheduler.plugins.module_utils._model import snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import kernel, paths, sources, this_host

_SHARED = re.compile(r"nfs4?|lustre|gpfs|beegfs|ceph|wekafs|panfs|cifs|smb3|(fuse\.)?glusterfs|fuse\.ceph(-fuse)?")
_MOST_PROBES = 50
_OF_THE_SERVER = ("ESTALE", "ENOTCONN", "EIO", "EHOSTDOWN", "ESHUTDOWN")
_NEARLY_FULL = 0.05
_LEAST_FREE_BYTES = 10 * 1024 * 1024
_LEAST_FREE_SHARE = 0.02  # for a file system so small that the other limit would be most of it
OWN_FOLDERS = ("/", "/tmp", "/dev/shm")


class Mount(NamedTuple):
    path: str
    server: str
    is_due: bool  # whether fstab says that it must be mounted


class _Entry(NamedTuple):
    source: str
    kind: str
    options: Sequence[str]
    device: str = ""


def _path(word: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match.group(1), 8)), word).rstrip("/") or "/"


def _mounted(mountinfo: str) -> Dict[str, _Entry]:
    """The last mount on a path hides the others."""
    rows = re.findall(r"(?m)^\S+ \S+ (\S+) \S+ (\S+) .*? - (\S+) (\S*) (\S+)", mountinfo)
    return {
        _path(path): _Entry(source, kind, options.split(","), device) for device, path, kind, source, options in rows
    }


def _server(source: str) -> str:
    """Without the user and the password that a source can have."""
    return re.sub(r"^//([^/]*@)?([^/]*).*|:/.*", lambda match: match.group(2) or "", source)


def shared_mounts(fstab: str, mountinfo: str) -> List[Mount]:
    """Those that are safe to look at. A look at an idle automount would mount it."""
    mounted = _mounted(mountinfo)
    idle = [path for path, entry in mounted.items() if entry.kind == "autofs"]
    found: Dict[str, Mount] = {}
    for words in map(str.split, fstab.splitlines()):
        if len(words) > 2 and not words[0].startswith("#") and _SHARED.fullmatch(words[2]) and words[1].startswith("/"):
            path, options = _path(words[1]), "".join(words[3:4]).split(",")
            is_automatic = "x-systemd.automount" in options or any(f"{path}/".startswith(f"{top}/") for top in idle)
            if "noauto" not in options and not is_automatic:
                found[path] = Mount(path, _server(words[0]), is_due=True)
    probed = {mounted[path].source for path in found if path in mounted}
    for path, entry in mounted.items():
        # An automounter may have hundreds of one server's folders, of which one tells as much as all.
        key = _server(entry.source) if any(path.startswith(f"{top}/") for top in idle) else entry.source
        if _SHARED.fullmatch(entry.kind) and path not in found and key not in probed:
            probed.add(key)
            found[path] = Mount(path, _server(entry.source), is_due=False)
    return list(found.values())


def read_only_devices(_host: this_host.Host) -> List[str]:
    """The kernel's names of the disks whose file systems take no writes now."""
    entries = _mounted(kernel.proc_text("self/mountinfo")).values()
    numbers = {entry.device for entry in entries if {"ro", "emergency_ro", "shutdown"}.intersection(entry.options)}
    return sorted(os.path.basename(os.path.realpath(f"/sys/dev/block/{number}")) for number in numbers)


def disk_state(disk: paths.Disk) -> str:
    if disk.is_read_only:
        return "read_only"
    if disk.free_bytes < min(_LEAST_FREE_BYTES, disk.total_bytes * _LEAST_FREE_SHARE):
        return "full"
    return "out_of_inodes" if disk.total_inodes and not disk.free_inodes else "ok"


class FileSystems:
    """It starts a look at each path as it is made. `expected` are those that are judged elsewhere."""

    def __init__(self, source: sources.Source, expected: Sequence[str]) -> None:
        self._source = source
        self._expected = expected
        self.mounts: Optional[List[Mount]] = source.about_host_as(
            "shared mounts",
            lambda host: shared_mounts(host.text("/etc/fstab") or "", kernel.proc_text("self/mountinfo"))[
                :_MOST_PROBES
            ],
            lambda rows: [Mount(str(path), str(server), bool(is_due)) for path, server, is_due in rows],
        )
        if self.mounts is not None:
            source.start([paths.path_call(path) for path in (*OWN_FOLDERS, *(each.path for each in self.mounts))])

    def mount_faults(self, has_just_booted: bool) -> Iterator[snapshot.FaultFacts]:
        for mount in (each for each in self.mounts or () if each.path not in self._expected):
            part, evidence = f"{mount.path} of the server {mount.server}", "/etc/fstab has it"
            try:
                is_missing = not paths.disk_at(self._source, mount.path).is_mount_point
            except paths.PathTrouble as trouble:
                is_missing = trouble.kind == "missing"
                if trouble.kind == "hung":
                    yield faults.fault("mounts", "critical", part, "does not answer", "statvfs hangs", "remount")
                elif trouble.code in _OF_THE_SERVER:
                    # An automounted folder also goes stale when its owner's home is removed.
                    status = "warning" if trouble.code == "ESTALE" and not mount.is_due else "critical"
                    yield faults.fault("mounts", status, part, "gives an error", str(trouble), "remount")
            if is_missing and mount.is_due:
                status, advice = "warning" if has_just_booted else "critical", f"Run `mount {shlex.quote(mount.path)}`."
                yield faults.fault("mounts", status, part, "is not mounted", evidence, "remount", advice)

    def space_faults(self, has_jobs: bool) -> Iterator[snapshot.FaultFacts]:
        """An image may be read-only and full by design, and a job that runs may own the files."""
        seen = set()
        for path in OWN_FOLDERS:
            try:
                disk = paths.disk_at(self._source, path)
            except paths.PathTrouble:
                continue
            state, size = disk_state(disk), (disk.total_bytes, disk.total_inodes)
            if state == "read_only" or (size in seen and not disk.is_mount_point):
                continue
            seen.add(size)
            advice = f"See it with `df -h {path}` and `df -i {path}`, and remove what is no longer needed."
            if state != "ok":
                problem = "is full" if state == "full" else "has no inodes left"
                yield faults.fault("disk", "warning" if has_jobs else "critical", path, problem, "", "clean", advice)
            elif disk.free_bytes < disk.total_bytes * _NEARLY_FULL:
                yield faults.fault("disk", "warning", path, "is over 95% full", "", "clean", advice)
