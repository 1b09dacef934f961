# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Work that a copy of this process does beside it."""

import contextlib
import multiprocessing
from typing import Callable, Iterator, TypeVar

_Value = TypeVar("_Value")


@contextlib.contextmanager
def started(work: Callable[[], _Value]) -> Iterator[Callable[[], _Value]]:
    """Gives a function that waits for the result. If the copy fails, the work is done here, and so raises here."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def in_the_copy() -> None:
        receiver.close()  # it would otherwise wait for ever for a parent that was killed
        with contextlib.suppress(Exception):
            sender.send(work())

    def result() -> _Value:
        with contextlib.suppress(EOFError, OSError):
            return receiver.recv()  # type: ignore[no-any-return]
        return work()

    copy = context.Process(target=in_the_copy)
    with receiver:
        with sender, contextlib.suppress(OSError):  # the user may have no process left
            copy.start()
        try:
            yield result
        finally:
            if copy.pid:
                copy.terminate()
                copy.join()
