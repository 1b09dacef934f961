"""One daemon of a lab, and the faults that a test can give it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .sandbox import HEAD, Sandbox


@dataclass
class Daemon:
    """A program that stays in the foreground. Its output goes to /var/log/lab/NAME.log inside."""

    sandbox: Sandbox
    name: str
    argv: Sequence[str]
    ready: Callable[[], object]
    host: str = HEAD
    pid: int = 0

    def launch(self) -> None:
        """Start without waiting, so that several daemons can come up at once."""
        script = f'mkdir -p /var/log/lab; setsid "$@" </dev/null >>/var/log/lab/{self.name}.log 2>&1 & echo $!'
        self.pid = int(self.sandbox.run("sh", "-c", script, "sh", *self.argv, host=self.host))

    def wait_until_ready(self) -> None:
        self.sandbox.wait_for(self.ready, f"{self.name} to start")

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def is_alive(self) -> bool:
        return self.sandbox.path(f"/proc/{self.pid}").exists()

    def kill(self) -> None:
        """SIGKILL: as in a crash, nothing is saved and nobody is told."""
        self._end("KILL")

    def terminate(self) -> None:
        """SIGTERM: an orderly shutdown."""
        self._end("TERM")

    def pause(self) -> None:
        """SIGSTOP: connections are accepted and never answered."""
        self._signal("STOP")

    def resume(self) -> None:
        self._signal("CONT")

    def restart(self) -> None:
        """Bring the daemon back, whether it is running, paused or dead."""
        self.terminate()
        self.start()

    def _signal(self, name: str) -> None:
        self.sandbox.run("kill", f"-{name}", str(self.pid))

    def _end(self, signal: str) -> None:
        if self.is_alive():
            self.resume()
            self._signal(signal)
            self.sandbox.wait_for(lambda: not self.is_alive(), f"{self.name} to end")
