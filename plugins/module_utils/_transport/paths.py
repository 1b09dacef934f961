# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Looks at a path from a child process, because a dead file server blocks whoever touches it."""

import re
import sys
from typing import NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_SCRIPT = r"""
import errno, os, sys
try:
    disk = os.statvfs(sys.argv[1])  # it triggers an automount, and needs an answer from the file server
    owner = os.stat(sys.argv[1]).st_uid
    real = os.fsencode(os.path.realpath(sys.argv[1]))
    for mark in b"\\ \t\n":
        real = real.replace(bytes([mark]), b"\\%03o" % mark)
    with open("/proc/self/mounts", "rb") as mounts:
        mounted = any(line.split(b" ")[1] == real for line in mounts)
except OSError as error:
    sys.exit(print(errno.errorcode[error.errno], error.strerror))
read_only = disk.f_flag & os.ST_RDONLY or (owner == os.geteuid() and not os.access(sys.argv[1], os.W_OK))
sizes = disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize, disk.f_files, disk.f_favail
print("OK", int(mounted), int(bool(read_only)), *sizes)
"""
PATH_LAUNCHERS = {"statvfs": (sys.executable, "-I", "-S", "-c", _SCRIPT)}

_PATIENCE_S = 10
_KINDS = {"EACCES": "permission", "EPERM": "permission", "ENOENT": "missing", "ENOTDIR": "missing"}


class Disk(NamedTuple):
    is_mount_point: int
    is_read_only: int
    total_bytes: int
    free_bytes: int
    total_inodes: int
    free_inodes: int


class PathTrouble(Exception):
    """`kind` is permission, missing, hung, broken or, where nothing was learned, untold."""

    def __init__(self, kind: str, message: str, code: Optional[str] = None) -> None:
        super().__init__(message)
        self.code = code  # such as ESTALE
        self.kind = kind


def path_call(path: str) -> replies.Call:
    return replies.Call(replies.narrowed("path.txt", [path]), ("statvfs", path), limit_s=_PATIENCE_S, is_local=True)


def disk_at(source: sources.Source, path: str) -> Disk:
    try:
        status, _space, rest = source.run(path_call(path)).text().strip().partition(" ")
    except errors.SchedulerError as error:
        if error.kind == "timeout":
            raise PathTrouble("hung", "it gives no answer") from error
        raise PathTrouble("untold", str(error).rstrip(".")) from error
    if status == "OK" and re.fullmatch(r"[0-9]{1,30}( [0-9]{1,30}){5}", rest):
        return Disk(*map(int, rest.split()))
    if re.fullmatch("E[A-Z]+", status):
        raise PathTrouble(_KINDS.get(status, "broken"), rest, status)
    raise PathTrouble("untold", "Python could not look at it")
