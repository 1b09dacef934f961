"""Build and cache the Debian roots that hold the schedulers."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

TESTED_SUITES = ("bookworm", "trixie")
#: Those whose slurmrestd speaks an API version that the collection knows.
REST_SUITES = ("trixie", "forky")

_BASE = ("python3", "openssh-server", "iproute2", "procps", "hostname")
_SLURM = ("slurmctld", "slurmd", "slurm-client", "slurmdbd", "munge", "mariadb-server")
_REST = ("slurmrestd", "slurm-wlm-jwt-plugin")
_GRID_ENGINE = ("gridengine-master", "gridengine-exec", "gridengine-client")
#: Its own root, so that no other lab finds a second scheduler.
HTCONDOR = (*_BASE, "condor")
_UNUSED_PATHS = ("/usr/share/doc/*", "/usr/share/locale/*", "/usr/share/man/*/*")
_INHERITED_APT_SETTINGS = ("Acquire::Check-Valid-Until", "Acquire::Check-Date", "Acquire::http::Proxy")


class LabError(Exception):
    """The lab could not be built, started or driven."""


def cache_directory() -> Path:
    """Return the folder for everything that outlives a run."""
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base) / "hpc-scheduler"


def packages(suite: str) -> tuple[str, ...]:
    """Return what a suite's root holds. Grid Engine is absent from some suites, so only tested ones get it."""
    return _BASE + _SLURM + _GRID_ENGINE * (suite in TESTED_SUITES) + _REST * (suite in REST_SUITES)


def ensure_root(suite: str, own: tuple[str, ...] = ()) -> Path:
    """Return the suite's root, building it first unless it is cached."""
    wanted = own or packages(suite)
    key = hashlib.sha256(" ".join(sorted(wanted)).encode()).hexdigest()[:10]
    root = cache_directory() / "roots" / f"{suite}-{key}"
    root.parent.mkdir(parents=True, exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            _build(suite, wanted, root)
    return root


def _build(suite: str, wanted: tuple[str, ...], root: Path) -> None:
    partial, log = root.with_suffix(".partial"), root.with_suffix(".log")
    shutil.rmtree(partial, ignore_errors=True)
    command = [
        # In namespaces of its own, an interrupted build leaves no mount or process behind.
        *("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"),
        *("mmdebstrap", "--mode=root", "--variant=apt", "--dpkgopt=force-unsafe-io"),
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in _UNUSED_PATHS),
        *(f"--aptopt={setting}" for setting in _apt_settings()),
        # Installing gridengine-master fails unless the machine's name resolves.
        f"--setup-hook=echo 127.0.0.1 localhost {socket.gethostname()} > $1/etc/hosts",
        f"--include={','.join(wanted)}",
        suite,
        str(partial),
        f"deb {_mirror()} {suite} main",
    ]
    with log.open("w") as output:
        status = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    if status:
        raise LabError(f"could not build the {suite} root; {log} ends:\n{log.read_text(errors='replace')[-2000:]}")
    partial.rename(root)


def _apt_settings() -> list[str]:
    """Return the host's settings that mmdebstrap needs and would not read by itself."""
    lines = subprocess.check_output(["apt-config", "dump"], text=True).splitlines()
    return [line for line in lines if line.partition(" ")[0] in _INHERITED_APT_SETTINGS]


def _mirror() -> str:
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", "Identifier: Packages"]
    mirrors = subprocess.check_output(query, text=True).split()
    if not mirrors:
        raise LabError("apt knows no Debian mirror: run apt-get update")
    return mirrors[0]
