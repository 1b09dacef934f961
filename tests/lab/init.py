"""Process 1 of a sandbox: mount the root, then reap orphans until the owner goes away.

Run as a script, in fresh namespaces: init.py ROOT DIRECTORY
"""

from __future__ import annotations

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

_DEVICES = {"null": (1, 3), "zero": (1, 5), "full": (1, 7), "random": (1, 8), "urandom": (1, 9), "tty": (5, 0)}
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "ptmx": "pts/ptmx",
}


def _mount(kind: str, target: Path, options: str = "defaults") -> None:
    target.mkdir(exist_ok=True)
    subprocess.run(["mount", "--no-mtab", "-t", kind, "-o", options, kind, str(target)], check=True)


def _mount_root(cached: Path, directory: Path) -> Path:
    """Lay a layer in memory over the cached root, so that every change dies with the namespace."""
    layer, root = directory / "layer", directory / "root"
    _mount("tmpfs", layer, "mode=755")
    for name in ("upper", "work"):
        (layer / name).mkdir()
    _mount("overlay", root, f"lowerdir={cached},upperdir={layer}/upper,workdir={layer}/work")
    _mount("proc", root / "proc")
    _mount("sysfs", root / "sys", "ro")
    # slurmd 22.05 wants a file system here; an empty one keeps it away from the host's cgroups.
    _mount("tmpfs", root / "sys/fs/cgroup")
    # The machine's own hardware is not the lab's. Tests put made-up devices here.
    for name in ("sys/class", "sys/bus/pci", "sys/devices/system/edac"):
        if (root / name).is_dir():
            _mount("tmpfs", root / name, "mode=755")
    _mount("tmpfs", root / "dev", "mode=755")
    _mount("tmpfs", root / "dev/shm")
    _mount("devpts", root / "dev/pts", "newinstance,ptmxmode=666")
    for name, number in _DEVICES.items():
        os.mknod(root / "dev" / name, stat.S_IFCHR, os.makedev(*number))
        (root / "dev" / name).chmod(0o666)
    for name, target in _DEVICE_LINKS.items():
        (root / "dev" / name).symlink_to(target)
    return root


def main() -> None:
    cached, directory = sys.argv[1:]
    os.umask(0o022)
    # Until the chroot, /proc is the host's and gives the number by which the host knows this process.
    host_pid = Path("/proc/self").resolve().name
    os.chroot(_mount_root(Path(cached), Path(directory)))
    os.chdir("/")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print(host_pid, flush=True)
    # The kernel closes the pipe however the owner dies, and ends the whole namespace with this process.
    detached = sys.stdin.read()
    while detached:
        signal.pause()


if __name__ == "__main__":
    main()
