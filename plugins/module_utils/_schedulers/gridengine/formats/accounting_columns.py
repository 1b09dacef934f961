# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""An accounting file as columns, for sums over millions of records.

Lines are converted a piece of the file at a time, and only in the fields that usage needs. A piece with anything
unusual in it goes through `accounting.record_of` line by line, so both ways give the same records.
"""

import functools
import itertools
import operator
import re
from typing import (
    Any,
    Callable,
    Collection,
    Dict,
    Iterable,
    Iterator,
    List,
    NamedTuple,
    Optional,
    Sequence,
    Tuple,
    TypeVar,
)

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, run_columns
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import accounting
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

USAGE = ("wallclock", "cpu", "mem", "io", "iow", "maxvmem")

_PLAIN_WIDTH = 45
_START, _END = 9, 10
_HEAD = (0, 1, 3, 5, 6, 8, _START, _END, 11, 12, 13, 31, 34, 35, 36, 37, 38)
_PLAIN = (*_HEAD, 39, 40, 41, 42)
_head = operator.itemgetter(*_HEAD)
_plain = operator.itemgetter(*_PLAIN)

_Value = TypeVar("_Value")


class Records(NamedTuple):
    """The fields of `accounting.Record`, each with an item for every record. A time that is not set is 0."""

    job_id: Sequence[str]
    is_sub_task: Sequence[bool]
    user: Sequence[Optional[str]]
    account: Sequence[Optional[str]]
    project: Sequence[Optional[str]]
    queue: Sequence[Optional[str]]
    host: Sequence[str]
    slots: Sequence[int]
    category: Sequence[str]
    submitted_at: Sequence[int]
    started_at: Sequence[int]
    ended_at: Sequence[int]
    failed: Sequence[bool]  # it ended badly, and not by cancellation
    wallclock: run_columns.Column
    cpu: run_columns.Column
    mem: run_columns.Column
    io: run_columns.Column
    iow: run_columns.Column
    maxvmem: run_columns.Column


def _row(record: accounting.Record) -> Tuple[Any, ...]:
    return (
        *(record.job_id, bool(record.sub_task), record.user, record.account, record.project, record.queue),
        *(record.host, record.slots, record.category),
        *(record.submitted_at or 0, record.started_at or 0, record.ended_at or 0),
        record.outcome in ("failed", "timeout"),
        *(record.usage.get(name, run_columns.UNKNOWN) for name in USAGE),
    )


def _unusual(fields: List[str]) -> Tuple[str, ...]:
    """A line with colons in its category or with a vendor's further fields. Who deleted it follows its status."""
    at = accounting.after_category(fields)
    head = list(_head(fields))
    head[_HEAD.index(12)] += f":{fields[at + 6]}" if len(fields) > at + 6 else ""
    return (*head, ":".join(fields[accounting.CATEGORY : at]), *fields[at : at + 3])


def _texts(piece: str, count: int) -> Sequence[Sequence[str]]:
    """The columns that are needed of `count` lines. One split of them all is far quicker than a split of each.

    It leaves each line's last field joined to the next line's first, and those joints show that all lines are plain.
    """
    step = _PLAIN_WIDTH - 1
    fields = f"\n{piece}".split(":")
    if len(fields) == count * step + 1:
        joints = fields[:-1:step]
        queues = {joint: joint.partition("\n")[2] for joint in set(joints)}
        if all(queues.values()):
            return [list(map(queues.__getitem__, joints)), *(fields[at::step] for at in _PLAIN[1:])]
    split = (line.rstrip("\r").split(":") for line in piece.split("\n"))
    return list(zip(*(_plain(fields) if len(fields) == _PLAIN_WIDTH else _unusual(fields) for fields in split)))


@functools.lru_cache(maxsize=4096)
def _has_failed(failed: str, status: str) -> bool:
    exit_status, _colon, deleted_by = status.partition(":")
    return accounting.outcome_of(int(failed), int(exit_status), deleted_by) in ("failed", "timeout")


def _failures(failed: Sequence[str], status: Sequence[str]) -> List[bool]:
    if failed.count("0") < len(failed):
        return list(map(_has_failed, failed, status))
    return list(map({text: _has_failed("0", text) for text in set(status)}.__getitem__, status))


def _times(texts: Sequence[str]) -> List[int]:
    times = list(map(int, texts))
    if min(times) < 0 or max(times) >= 10**11:
        return [accounting.epoch_seconds(at) or 0 for at in times]
    return times


def _each(read: Callable[[str], _Value], texts: Sequence[str]) -> List[_Value]:
    """Many fields are the same in all records of a site."""
    if texts[0] == texts[-1] and texts.count(texts[0]) == len(texts):
        return [read(texts[0])] * len(texts)
    return list(map(read, texts))


def _shared(texts: Sequence[str]) -> List[str]:
    """One object for each distinct text. Ansible replaces `sys.intern` with a function that is several times slower."""
    first: Dict[str, str] = {}
    return list(map(first.setdefault, texts, texts))


def _amounts(texts: Sequence[str]) -> List[float]:
    amounts = _each(float, texts)
    distinct = amounts[:1] if amounts[0] is amounts[-1] else amounts
    if not (sum(distinct) < 1e99 and min(distinct) >= 0):
        raise ValueError
    return amounts


@functools.lru_cache(maxsize=4096)
def _slot_count(text: str) -> int:
    if not 0 <= int(text) < 10**9:
        raise ValueError
    return int(text)


@functools.lru_cache(maxsize=4096)
def _task_suffix(task: str) -> str:
    return f".{int(task)}" if int(task) else ""


@functools.lru_cache(maxsize=4096)
def _project(name: str) -> Optional[str]:
    return None if name == "NONE" else name


def _converted(piece: str, count: int, names: Collection[str]) -> Records:
    """Raises ValueError or LookupError unless every line is a colon-separated record."""
    queue, host, user, number, account, submitted, started, ended, failed, status, *rest = _texts(piece, count)
    wallclock, project, slots, task, cpu, mem, io, category, iow, sub_task, maxvmem = rest
    if any(name[:1] in ("#", "{") for name in set(queue)) or "" in number or not "".join(number).isdecimal():
        raise ValueError
    unasked = [None] * count
    return Records(
        job_id=number if task.count("0") == count else list(map(operator.add, number, map(_task_suffix, task))),
        is_sub_task=_each(lambda name: name not in ("NONE", ""), sub_task),
        user=_shared(user) if "user" in names else unasked,
        account=_shared(account) if "account" in names else unasked,
        project=_each(_project, project) if "project" in names else unasked,
        queue=_shared(queue) if "queue" in names else unasked,
        host=_shared(host) if "node" in names else [""] * count,
        slots=_each(_slot_count, slots),
        category=_shared(category),
        submitted_at=_times(submitted),
        started_at=_times(started),
        ended_at=_times(ended),
        failed=_failures(failed, status),
        **dict(zip(USAGE, map(_amounts, (wallclock, cpu, mem, io, iow, maxvmem)))),
    )


def _outside(lines: Sequence[str], window: records.Window) -> Optional[int]:
    """The earliest end, if the times alone show that no line is wanted. Otherwise None."""
    try:
        if "{" in map(operator.itemgetter(0), lines):
            return None
        heads = list(map(str.split, lines, itertools.repeat(":"), itertools.repeat(_END + 1)))
        ends = _times(list(map(operator.itemgetter(_END), heads)))
        known = list(filter(None, ends))
        if max(known) < window.start_at:
            return min(known)
        starts = _times(list(map(operator.itemgetter(_START), heads))) if window.clip else ()
    except (ValueError, LookupError):
        return None
    return min(known) if min(filter(None, (*known, *starts))) >= window.end_at else None


def _any_of(numbers: Sequence[str]) -> str:
    """A short pattern for sorted numbers of one length. A plain list of them would be tried one by one."""
    if not numbers[0]:
        return ""
    digits: Dict[str, str] = {}
    for digit, own in itertools.groupby(numbers, operator.itemgetter(0)):
        rest = _any_of([number[1:] for number in own])
        digits[rest] = digits.get(rest, "") + digit
    return "(?:{})".format("|".join(f"[{first}]{rest}" for rest, first in digits.items()))


class _TimeSearch:
    """Finds any field whose leading digits could be those of a time in a range. That is far quicker than splitting."""

    def __init__(self, first_at: int, last_at: int) -> None:
        first, last = first_at // 10**6, last_at // 10**6
        self._can_tell = 1000 <= first <= last <= 9999
        leads = [str(lead) for lead in range(first, last + 1)] if self._can_tell else [""]
        heads = {f":{lead[:3]}" for lead in leads}
        self._heads = heads if len(heads) <= 2 else {":"}
        self._pattern = re.compile(f":{_any_of(leads)}[0-9]{{6}}(?:[0-9]{{3}})?:")

    def rules_out(self, text: str, lines: int) -> bool:
        """Whether these are plain records without such a time, wherever in the file they stand."""
        is_plain = self._can_tell and "{" not in text and text.count(":") == lines * (_PLAIN_WIDTH - 1)
        return is_plain and not (any(head in text for head in self._heads) and self._pattern.search(text))


class Piece(NamedTuple):
    """Whole lines of a file, without the last line end."""

    text: str
    file: str
    first_line: int
    lines: int
    end: int  # the number of characters up to its end, with those of earlier files


def _whole_lines(reply: replies.Reply) -> Iterator[str]:
    rest = ""
    for text in reply.decoded():
        lines, line_end, rest = (rest + text).rpartition("\n")
        if len(rest) > replies.MAX_RECORD_BYTES:
            raise reply.too_large("One record", replies.MAX_RECORD_BYTES)
        if line_end:
            yield lines
    if rest:
        yield rest


def pieces_of(files: Iterable[replies.Reply]) -> Iterator[Piece]:
    end = 0
    for reply in files:
        first_line = 1
        for text in _whole_lines(reply):
            lines, end = text.count("\n") + 1, end + len(text) + 1
            yield Piece(text, reply.label, first_line, lines, end)
            first_line += lines


def up_to(pieces: Iterator[Piece], end: int) -> Iterator[Piece]:
    """The pieces up to the one that holds this character. The others are left in `pieces`."""
    for piece in pieces:
        yield piece
        if piece.end >= end:
            return


def read_columns(
    pieces: Iterable[Piece], window: records.Window, names: Collection[str], notes: asking.Notes
) -> Iterator[Records]:
    """At least the window's records. A file is roughly in the order of their ends, so most pieces are in or out.

    Of user, account, project, queue and node, those that are not in `names` may be empty.
    """
    before = after = _TimeSearch(window.start_at, window.end_at)
    if window.clip:  # a run counts unless all of its times lie on one side of the window
        before, after = _TimeSearch(window.start_at, 2**31), _TimeSearch(10**9, window.end_at)
    for text, file, first_line, count, _end in pieces:
        earliest = _outside([text[: text.find("\n")]], window)
        search = before if (earliest or 0) < window.start_at else after
        if earliest and not (notes.covered_from_at and search.rules_out(text, count)):
            earliest = _outside(text.split("\n"), window)
        batch = None
        if not earliest:
            try:
                batch = _converted(text, count, names)
            except (ValueError, LookupError, OverflowError):
                rows = list(map(_row, accounting.records_in(text.split("\n"), first_line, file, notes.skip_malformed)))
                batch = Records._make(zip(*rows)) if rows else None
            earliest = min(filter(None, batch.ended_at), default=None) if batch else None
        if earliest:
            notes.covered_from_at = min(earliest, notes.covered_from_at or earliest)
        if batch:
            yield batch
