# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Listings as short tables, for the option `brief`."""

import textwrap
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, records, wording

MOST_LINES = 20
_WIDTH = 100
_LONGEST_CELL = 32
_MOST_NOTE_LINES = 6


class _Row(NamedTuple):
    cells: Sequence[object]
    size: int = 1  # how many things it stands for
    note: Optional[str] = None  # sentences to stand below it


def _cell(value: object, longest: int) -> str:
    text = "-" if value in (None, "") else wording.one_line(value)
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def _table(header: Sequence[str], rows: Sequence[_Row], noun: str, total: Optional[int] = None) -> List[str]:
    """The last rows give way to a line that counts them. The last column gets the width that is left."""
    if not rows:
        return []
    shown = [
        [_cell(cell, _LONGEST_CELL) for cell in cells[:-1]]
        for cells in (header, *(row.cells for row in rows[:MOST_LINES]))
    ]
    widths = [max(map(len, column)) for column in zip(*shown)]
    rest = max(_LONGEST_CELL, _WIDTH - sum(widths) - 2 * len(widths))
    lines: List[str] = []
    left = sum(row.size for row in rows) if total is None else total
    for cells, row in zip(shown, (_Row(header, 0), *rows)):
        own = ["  ".join([*(cell.ljust(width) for cell, width in zip(cells, widths)), _cell(row.cells[-1], rest)])]
        note = wording.one_line(row.note or "")
        own += textwrap.wrap(note, _WIDTH, initial_indent="  ", subsequent_indent="  ", max_lines=_MOST_NOTE_LINES)
        if len(lines) + len(own) + (left > row.size) > MOST_LINES:
            break
        lines, left = lines + own, left - row.size
    return lines + (
        [f"And {wording.plural(left, f'more {noun}')}. Add filters, or leave out `brief`."] if left > 0 else []
    )


def _alike(
    rows: Sequence[Tuple[Tuple[object, ...], records.Data]],
) -> List[Tuple[Tuple[object, ...], List[records.Data]]]:
    groups: Dict[Tuple[object, ...], List[records.Data]] = {}
    for key, row in rows:
        groups.setdefault(key, []).append(row)
    return list(groups.items())


def _of(uses: Sequence[records.Data]) -> Optional[str]:
    """What is in use of the whole, such as `3/8`."""
    total = sum(use["total"] or 0 for use in uses)
    is_known = all(use["used"] is not None for use in uses if use["total"])
    return f"{sum(use['used'] or 0 for use in uses) if is_known else '?'}/{total}" if total else None


def _counted(counts: records.Data) -> str:
    return ", ".join(f"{count} {state}" for state, count in counts.items() if count and state != "total")


def _headline(total: int, noun: str, counts: records.Data) -> str:
    return f"{wording.plural(total, noun)}: {_counted(counts)}." if total else f"No {noun} matches."


def _names(nodes: Sequence[records.Data]) -> str:
    return hostlists.fold(node["name"] for node in nodes)


def of_nodes(nodes: Sequence[records.Data]) -> records.Data:
    """Nodes that need a person come first."""
    groups = _alike([((node["state"], node["reason"], bool(node["gpus"]["total"])), node) for node in nodes])
    groups.sort(key=lambda group: group[0][0] not in records.NEEDS_A_PERSON_STATES)
    rows = [
        _Row(
            [_names(own), len(own), state, *(_of([node[key] for node in own]) for key in ("cpus", "gpus")), reason],
            len(own),
        )
        for (state, reason, _has_gpus), own in groups
    ]
    counts = {state: sum(node["state"] == state for node in nodes) for state in records.NODE_STATES}
    header = ("NODES", "COUNT", "STATE", "CPUS USED", "GPUS USED", "REASON")
    return {"msg": _headline(len(nodes), "node", counts), "lines": _table(header, rows, "node")}


def of_history(nodes: Sequence[records.Data]) -> records.Data:
    """The nodes that failed most often come first, and those without trouble are only counted."""

    def figures(history: records.Data) -> Tuple[object, ...]:
        outages, out_s = history["outages"], history["out_s"]
        last = outages[-1] if outages else {}
        count, lasted = (None, None) if outages is None else (len(outages), wording.duration(out_s))
        return count, lasted, history["lost_jobs"], last.get("by"), last.get("reason")

    def badness(node: records.Data) -> Tuple[int, int, int]:
        history = node["history"]
        return len(history["outages"] or ()), history["lost_jobs"] or 0, history["out_s"] or 0

    troubled = sorted((node for node in nodes if any(badness(node))), key=badness, reverse=True)
    rows = [_Row([_names(own), *key], len(own)) for key, own in _alike([(figures(n["history"]), n) for n in troubled])]
    what = "had an outage or lost a job" if all(n["history"]["outages"] is not None for n in nodes) else "lost a job"
    header = ("NODES", "OUTAGES", "TIME OUT", "LOST JOBS", "LAST BY", "LAST REASON")
    return {
        "msg": f"{len(troubled)} of {wording.plural(len(nodes), 'node')} {what}.",
        "lines": _table(header, rows, "node"),
    }


def of_queues(queues: Sequence[records.Data]) -> records.Data:
    rows, counts = [], {"open": 0, "closed": 0, "unknown": 0}
    for queue in queues:
        state, jobs = wording.queue_state(queue["accepting"], queue["scheduling"]), queue["jobs"]
        counts[state] += 1
        name = queue["name"] + (" (default)" if queue["default"] else "")
        uses = [_of([queue[key]]) for key in ("slots", "gpus")]
        rows.append(_Row([name, state, queue["node_count"], *uses, jobs and _counted(jobs)]))
    header = ("QUEUE", "STATE", "NODES", "CPUS USED", "GPUS USED", "JOBS")
    return {"msg": _headline(len(queues), "queue", counts), "lines": _table(header, rows, "queue")}


def _ids(jobs: Sequence[records.Data]) -> str:
    ids = [job["id"] for job in jobs]
    return ids[0] if len(ids) == 1 else f"{ids[0]} and {sum(job['task_count'] for job in jobs[1:])} more"


def of_jobs(jobs: Sequence[records.Data], counts: records.Data) -> records.Data:
    def likeness(job: records.Data) -> Tuple[object, ...]:
        why = job.get("why")
        detail = (
            f"exit status {job['exit_status']}" if job["outcome"] == "failed" and job["exit_status"] else job["reason"]
        )
        return job["user"], ",".join(job["queues"]), job["outcome"] or job["state"], detail, why and why["summary"]

    groups = [(likeness(job), [job]) for job in jobs]
    if len(jobs) > MOST_LINES // 2:
        groups = _alike([(key, own[0]) for key, own in groups])
    rows = []
    for (user, queues, state, detail, summary), own in groups[:MOST_LINES]:
        nodes = hostlists.fold(name for job in own for name in job["nodes"])
        cells = [_ids(own), user, queues, state, nodes, own[0]["name"] if summary else detail]
        rows.append(_Row(cells, sum(job["task_count"] for job in own), str(summary or "")))
    header = ("JOB", "USER", "QUEUE", "STATE", "NODES", "NAME" if all(row.note for row in rows) else "REASON")
    return {"msg": _headline(counts["total"], "job", counts), "lines": _table(header, rows, "job", counts["total"])}


def _hours(seconds: Optional[float]) -> Optional[str]:
    return None if seconds is None else f"{seconds / 3600:,.1f}"


def _percent(share: Optional[float]) -> Optional[str]:
    return None if share is None else f"{share:.0%}"


def of_usage(usage: records.Data, by: Sequence[str]) -> records.Data:
    rows = [
        _Row(
            [
                *(group[key] for key in by),
                *(group["jobs"], group["failed_jobs"]),
                *(_hours(group["raw"][name]) for name in ("slot_seconds", "gpu_seconds")),
                _percent(group["cpu_efficiency"]),
            ]
        )
        for group in usage["groups"][:MOST_LINES]
    ]
    header = (*map(str.upper, by), "JOBS", "FAILED", "CPU HOURS", "GPU HOURS", "CPU EFFICIENCY")
    total, utilization = usage["total"], (usage["capacity"] or {}).get("utilization")
    msg = f"{wording.plural(total['jobs'], 'job')} held {_hours(total['raw']['slot_seconds']) or 'unknown'} CPU hours"
    msg += f" from {usage['start_time']} to {usage['end_time']}" if usage["start_time"] else " so far"
    msg += "." if utilization is None else f", which is {_percent(utilization)} of the capacity."
    return {"msg": msg, "lines": _table(header, rows, "group", usage["groups_count"])}
