"""Find or install the programs that the checks need. Everything is kept in the cache folder."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lab.roots import cache_directory
from lab.sandbox import CHECKOUT

NEWEST_CORE_PYTHONS = ("3.13", "3.14")
OLDEST_CORE_PYTHONS = ("3.11", "3.12", "3.10")


class Unavailable(Exception):
    """This machine has no way to get a program. The message says what would help."""


def _cached(name: str, build: Callable[[Path], None]) -> Path:
    """Build a folder once. Environments can't be moved, so a marker tells a finished one from an interrupted one."""
    folder = cache_directory() / "tools" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            (folder / ".complete").touch()
    return folder


def _installed_pythons(version: str) -> Iterator[Path]:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    on_path = shutil.which(f"python{version}")
    for candidate in filter(None, [on_path, *sorted(pyenv.glob(f"versions/{version}.*/bin/python{version}"))]):
        # Asking unmasks pyenv's shims, which exist for every version and work only for the selected one.
        question = "import ensurepip, sys; print(sys.executable)"
        answer = subprocess.run([candidate, "-c", question], capture_output=True, text=True, check=False)
        if answer.returncode == 0:
            yield Path(answer.stdout.strip()).resolve()


def find_python(versions: Sequence[str]) -> Path:
    """Return a Python of one of these versions from PATH or pyenv, else the first version from conda-forge."""
    for version in versions:
        for python in _installed_pythons(version):
            return python
    if not shutil.which("micromamba"):
        raise Unavailable(f"no Python {' or '.join(versions)} on PATH or in pyenv, and no micromamba to fetch one")

    def create(prefix: Path) -> None:
        source = ("--override-channels", "--channel", "conda-forge")
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, *source, f"python={versions[0]}"], check=True)

    return _cached(f"python-{versions[0]}", create) / "bin" / f"python{versions[0]}"


def locked_environment(group: str, python: Path) -> Path:
    """Return the bin folder of a virtual environment that holds tools/locks/GROUP.txt."""
    lock = CHECKOUT / "tools/locks" / f"{group}.txt"

    def create(folder: Path) -> None:
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-qq", "--no-deps", "--requirement", lock], check=True)

    key = hashlib.sha256(bytes(python) + lock.read_bytes()).hexdigest()[:10]
    return _cached(f"{group}-{key}", create) / "bin"


def oldest_core() -> Path:
    """Return the bin folder of ansible-core 2.16."""
    return locked_environment("oldest", find_python(OLDEST_CORE_PYTHONS))


def publishing_tools() -> Path:
    """Return the bin folder of antsibull, galaxy-importer, ansible-builder and ansible-runner."""
    return locked_environment("publishing", find_python([*NEWEST_CORE_PYTHONS, *OLDEST_CORE_PYTHONS[:2]]))


def oldest_node_python() -> Path:
    return find_python(["3.6"])


def promtool() -> Path:
    """Return Prometheus's checker. Its package is unpacked, since installing it would start a server."""
    if found := shutil.which("promtool"):
        return Path(found)

    def unpack(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as download:
            # Debian 13 gave it a package of its own.
            for package in ("promtool", "prometheus") if shutil.which("apt-get") else ():
                subprocess.run(["apt-get", "download", package], cwd=download, capture_output=True, check=False)
                for archive in Path(download).glob("*.deb"):
                    subprocess.run(["dpkg-deb", "--extract", archive, download], check=True)
                    folder.mkdir()
                    shutil.move(Path(download, "usr/bin/promtool"), folder)
                    return
        raise Unavailable("promtool is not on PATH, and apt-get could not download it")

    return _cached("promtool", unpack) / "promtool"
