# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where answers come from. Readers can't tell a live scheduler from a recording, and do no I/O of their own."""

import abc
from typing import Any, Callable, List, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_Value = TypeVar("_Value")


def texts(answer: Any) -> List[str]:
    return list(map(str, answer))


class Source(abc.ABC):
    now: int
    is_shareable = False  # a copy of this process may read its files too

    @abc.abstractmethod
    def run(self, call: replies.Call) -> replies.Reply:
        """Raises SchedulerError, at once or while it is read, on a timeout or where there is no such answer."""

    @abc.abstractmethod
    def read(
        self, name: str, path: str, tail_bytes: Optional[int] = None, scrub: Optional[replies.Scrub] = None
    ) -> replies.Reply:
        """A file of the host, gunzipped if need be; with `tail_bytes`, only the whole lines at its end."""

    @abc.abstractmethod
    def about_host(self, key: str, ask: Callable[[Any], Any]) -> Any:
        """`ask(host)`, which must return plain data. A recording keeps it; a hand-filled one answers None."""

    @abc.abstractmethod
    def start(self, calls: Sequence[replies.Call]) -> None:
        """Begin calls that `run` will be asked for, so that they overlap."""

    @abc.abstractmethod
    def close(self, finished: bool = True) -> None:
        """Leave no child running and no file open. What was not `finished` is not waited for, and not kept."""

    def has(self, name: str) -> bool:
        """Whether a recording holds a file of this name."""
        return False

    def is_running(self, call: replies.Call) -> bool:
        """Whether a call that was begun with `start` has yet to end."""
        return False

    def run_if_killed(self, program: str, argument: str) -> None:  # noqa: B027 (a recording runs nothing)
        """If this process ends before `close`, the program is run with every argument that was given here."""

    def user(self) -> Optional[str]:
        name = self.about_host("user", lambda host: host.user()["name"])
        return None if name is None else str(name)

    def about_host_as(self, key: str, ask: Callable[[Any], Any], read: Callable[[Any], _Value]) -> Optional[_Value]:
        """For an answer with a structure, which `read` takes apart. People edit recordings."""
        answer = self.about_host(key, ask)
        try:
            return None if answer is None else read(answer)
        except (TypeError, ValueError, OverflowError) as error:
            raise errors.InputError(
                f"The recording's `{key}` is not as `record` wrote it. Restore the file."
            ) from error

    def host_names(self) -> List[str]:
        return self.about_host_as("names", lambda host: host.names(), texts) or []
