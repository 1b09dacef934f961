"""A throwaway copy of a Debian root in its own namespaces, with several hosts on a network that has no uplink."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from .roots import LabError, ensure_root

HEAD = "head"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CHECKOUT = Path(__file__).resolve().parents[2]

_NAMESPACES = ("--mount", "--net", "--pid", "--uts", "--ipc")
_SUBNET = "10.77.0"
_FIRST_UID = 61001

T = TypeVar("T")


def unavailable_reason() -> str | None:
    """Say why this machine can't run a lab, or return None if it can."""
    if not Path("/etc/debian_version").exists():
        return "the lab needs Debian"
    if os.geteuid() != 0:
        return "the lab needs root"
    for program in ("mmdebstrap", "unshare", "nsenter", "ssh"):
        if not shutil.which(program):
            return f"the lab needs {program}"
    probe = subprocess.run(["unshare", *_NAMESPACES, "--fork", "true"], capture_output=True, text=True, check=False)
    return f"the lab needs namespaces: {probe.stderr.strip()}" if probe.returncode else None


class Sandbox:
    """Runs commands in the namespaces and reaches their files from the host."""

    #: What its root holds, if not the suite's usual packages.
    packages: tuple[str, ...] = ()

    def __init__(self, suite: str) -> None:
        self.suite = suite
        self.hosts = [HEAD]
        self.users = ["root"]
        self.pid = 0
        self.directory = Path()
        self._supervisor: subprocess.Popen[bytes] | None = None

    def boot(self) -> None:
        """Create the namespaces. Unless detached, they end with this process at the latest."""
        root = ensure_root(self.suite, self.packages)
        self.directory = Path(tempfile.mkdtemp(prefix="hpc-lab-", dir="/var/tmp"))
        init = [sys.executable, "-I", str(Path(__file__).with_name("init.py")), str(root), str(self.directory)]
        unshare = ["unshare", *_NAMESPACES, "--fork", "--kill-child", *init]
        # The shell outlives a killed owner. It sees none of the lab's mounts, so rm can't reach a shared folder.
        self._supervisor = subprocess.Popen(
            ["sh", "-c", 'trap "" PIPE; "$@"; rm -rf "$0"', str(self.directory), *unshare],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._supervisor.stdout
        answer = self._supervisor.stdout.readline()
        if not answer.strip().isdigit():
            answer += self._supervisor.communicate()[0]
            raise LabError(f"could not create the namespaces:\n{answer.decode(errors='replace')}")
        self.pid = int(answer)
        self.path(self.directory).mkdir(parents=True)
        (Path.home() / ".ansible").mkdir(exist_ok=True)
        for folder in dict.fromkeys([Path("/tmp"), Path(tempfile.gettempdir()), CHECKOUT, Path.home() / ".ansible"]):
            self.share(folder)
        self._create_network()

    def detach(self) -> None:
        """Let the sandbox outlive this process. Killing `pid` then ends it."""
        assert self._supervisor and self._supervisor.stdin
        self._supervisor.stdin.write(b"detach")
        self._supervisor.stdin.close()
        self._supervisor = None

    def stop(self) -> None:
        """End every process and mount of the sandbox, and remove its folder."""
        supervisor, self._supervisor = self._supervisor, None
        if supervisor:
            if self.pid and supervisor.poll() is None:
                os.kill(self.pid, signal.SIGKILL)
            supervisor.communicate()

    def share(self, folder: Path, *, writable: bool = True) -> None:
        """Show a folder of the host at the same path inside."""
        if self.directory.is_relative_to(folder):
            raise LabError(f"can't share {folder}: it holds the lab itself")
        self.path(folder).mkdir(parents=True, exist_ok=True)
        target = f"{self.directory}/root{folder}"
        mount = ["mount", "--no-mtab", "-o", "bind" if writable else "bind,ro", str(folder), target]
        # Process 1's parent shares its mounts but keeps the host's root, which may itself be a chroot.
        parent = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[1]
        subprocess.run(["nsenter", f"--target={parent}", "--mount", "--root", "--wd", *mount], check=True)

    def path(self, inside: str | Path) -> Path:
        """Return the path by which the host reaches a file of the sandbox."""
        return Path(f"/proc/{self.pid}/root{inside}")

    def write(self, inside: str | Path, text: str, mode: int = 0o644) -> None:
        file = self.path(inside)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)

    def append(self, inside: str | Path, lines: Sequence[str]) -> None:
        with self.path(inside).open("a") as file:
            file.writelines(f"{line}\n" for line in lines)

    def entry(self, *, user: str | None = None, host: str = HEAD) -> list[str]:
        """Return the words that, put before a command, run it inside."""
        words = [shutil.which("nsenter") or "nsenter", f"--target={self.pid}", *_NAMESPACES, "--root", "--wd"]
        words += ["/usr/bin/env", f"PATH={PATH}"]
        if user:
            words += [f"HOME={'/root' if user == 'root' else f'/home/{user}'}", f"USER={user}", f"LOGNAME={user}"]
        if host != HEAD:
            words += ["nsenter", f"--net=/run/netns/{host}", f"--uts=/run/utsns/{host}"]
        if user:
            words += ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        return words

    def attempt(
        self,
        *argv: str,
        user: str = "root",
        host: str = HEAD,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        timeout: float = 120,
    ) -> subprocess.CompletedProcess[str]:
        """Run a command in a clean environment, whatever its exit status. Invalid UTF-8 is replaced in the output."""
        return subprocess.run(
            [*self.entry(user=user, host=host), *argv],
            env={"LANG": "C.UTF-8", **(env or {})},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )

    def run(
        self,
        *argv: str,
        user: str = "root",
        host: str = HEAD,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        timeout: float = 120,
    ) -> str:
        """Run a command that must succeed, and return its output."""
        done = self.attempt(*argv, user=user, host=host, env=env, stdin=stdin, timeout=timeout)
        if done.returncode:
            raise LabError(f"{shlex.join(argv)[:500]!r} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def wait_for(self, condition: Callable[[], T], what: str = "a condition", timeout: float = 90) -> T:
        """Poll until the condition gives something true, and return that. A failing command counts as not yet."""
        deadline = time.monotonic() + timeout
        while True:
            failure = ""
            try:
                if value := condition():
                    return value
            except LabError as error:
                failure = f"\n{error}"
            if time.monotonic() > deadline:
                raise LabError(f"waited {timeout} s for {what}{failure}{self.log_tails()}")
            time.sleep(0.2)

    def log_tails(self) -> str:
        """Return the end of each daemon's log, which would otherwise vanish with the sandbox."""
        logs = sorted(self.path("/var/log/lab").glob("*.log"))
        return "".join(f"\n--- {log.name}\n{log.read_text(errors='replace')[-800:]}" for log in logs)

    def add_users(self, names: Sequence[str]) -> None:
        """Create users, each with a group of the same name. Existing ones are left as they are."""
        for name in names:
            if name in self.users:
                continue
            uid = _FIRST_UID + len(self.users) - 1
            self.users.append(name)
            self.append("/etc/passwd", [f"{name}:*:{uid}:{uid}::/home/{name}:/bin/sh"])
            self.append("/etc/group", [f"{name}:*:{uid}:"])
            self.path(f"/home/{name}").mkdir()
            os.chown(self.path(f"/home/{name}"), uid, uid)

    def add_host(self, name: str) -> None:
        """Create a host with its own name and address. It shares the head's files and process table."""
        self.hosts.append(name)
        address = f"{_SUBNET}.{len(self.hosts)}"
        self.append("/etc/hosts", [f"{address} {name}"])
        script = f"""
            touch /run/netns/{name} /run/utsns/{name}
            unshare --net=/run/netns/{name} --uts=/run/utsns/{name} hostname {name}
            ip link add to-{name} up master switch type veth peer name eth0 netns {name}
            nsenter --net=/run/netns/{name} ip -batch -
        """
        self.run("sh", "-ec", script, stdin=f"link set lo up\nlink set eth0 up\naddress add {address}/24 dev eth0\n")

    def _create_network(self) -> None:
        self.write("/etc/hosts", f"127.0.0.1 localhost\n{_SUBNET}.1 {HEAD}\n")
        self.write("/etc/hostname", f"{HEAD}\n")
        self.write("/etc/resolv.conf", "")
        script = f"""
            hostname {HEAD}
            mkdir -p /run/netns /run/utsns
            ip link set lo up
            ip link add switch up address 02:00:00:00:00:01 type bridge
            ip address add {_SUBNET}.1/24 dev switch
        """
        self.run("sh", "-ec", script)
