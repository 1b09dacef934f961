"""Where answers come from. Adapters can't tell a live scheduler from a recording, and do no I/O of their own."""

import abc
from typing import Any, Callable, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._source.reply import Call, Reply


class Source(abc.ABC):
    now: int
    replaying = False
    recording = False  # adapters then ask for every field, so that the recording serves the detail modules too

    @abc.abstractmethod
    def run(self, call: Call) -> Reply:
        """Raises SchedulerError, at once or while it is read, on a timeout or where there is no such answer."""

    @abc.abstractmethod
    def read(self, name: str, path: str, tail_bytes: Optional[int] = None) -> Reply:
        """A file of the host, gunzipped if need be; with `tail_bytes`, only the whole lines at its end."""

    @abc.abstractmethod
    def about_host(self, key: str, ask: Callable[[Any], Any]) -> Any:
        """`ask(host)`, which must return plain data. A recording keeps it; a hand-filled one answers None."""

    @abc.abstractmethod
    def start(self, calls: Sequence[Call]) -> None:
        """Begin calls that `run` will be asked for, so that they overlap."""

    @abc.abstractmethod
    def close(self) -> None:
        """Leave no child running and no file open."""

    def holds(self, name: str) -> bool:
        """Whether a recording has this answer. Never true live."""
        return False
