# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A verdict as people read it: one line for each cause, and the text for a terminal."""

import collections
import re
import textwrap
from typing import Dict, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, snapshot, wording

_WIDTH = 100

Row = Tuple[str, str, str, str]  # status, subject, message and advice


def causes(health: snapshot.Verdict) -> List[snapshot.FindingFacts]:
    """The findings. Checks that are unknown for one cause share its line."""
    controller = next((row for row in health["findings"] if row["check"] == "controller"), None)
    groups: Dict[Tuple[str, ...], List[snapshot.FindingFacts]] = {}
    for row in health["findings"]:
        key: Tuple[str, ...] = (row["message"],) if row["status"] == "unknown" else (row["check"], row["message"])
        if controller and (row is controller or key in ((check.NOT_JUDGED,), (controller["message"],))):
            key = ()
        groups.setdefault(key, []).append(row)
    lines = []
    for key, rows in groups.items():
        line = (rows[0] if key or not controller else controller).copy()
        if len(rows) > 1 and not key:
            line["message"] = (
                f"{line['message'].rstrip('.')}. {wording.plural(len(rows) - 1, 'check')} could not be judged."
            )
        elif len(rows) > 1 and line["status"] == "unknown":
            line["check"] = f"{len(rows)} checks"
        lines.append(line)
    return lines


def tally(health: snapshot.Verdict) -> str:
    counts = {"passed": len(health["passed"]), "waived": len(health["waived"]), "skipped": len(health["skipped"])}
    findings = [wording.plural(len(causes(health)), "finding")] if health["findings"] else []
    return ", ".join([*findings, *(f"{count} {key}" for key, count in counts.items() if count)])


def queue_state(queue: snapshot.QueueFacts) -> str:
    return wording.queue_state(queue["accepting"], queue["scheduling"])


def told_job_counts(jobs: snapshot.JobsSection) -> Dict[str, int]:
    """Without the states that no job has. Jobs that were only counted and have not started are `pending`."""
    counts = {state: jobs["counts"][state] or 0 for state in records.JOB_STATES}
    pending = jobs["counts"]["total"] - sum(counts.values()) if jobs["only_counted"] else 0
    return {state: count for state, count in {"pending": pending, **counts}.items() if count}


def state_lines(facts: snapshot.Snapshot) -> Dict[str, str]:
    """A line each for the nodes, the jobs and the queues."""
    nodes, jobs, queues = facts.get("nodes"), facts.get("jobs"), facts.get("queues")
    states: Dict[str, Optional[Mapping[str, int]]] = {
        "nodes": nodes["by_state"] if nodes else None,
        "jobs": told_job_counts(jobs) if jobs else None,
        "queues": None if queues is None else collections.Counter(map(queue_state, queues.values())),
    }
    return {
        subject: ", ".join(f"{n} {state}" for state, n in counts.items() if n and state != "total") or "none"
        for subject, counts in states.items()
        if counts is not None
    }


def _wrapped(text: str, width: int, indent: str = "", most: Optional[int] = None) -> List[str]:
    """A command stays on one line, so that it can be copied."""
    joined = re.sub(r"`[^`]{1,200}`", lambda command: command.group().replace(" ", "\0"), wording.one_line(text))
    lines = textwrap.wrap(
        joined,
        width,
        subsequent_indent=indent,
        max_lines=most,
        break_on_hyphens=False,
        break_long_words=most is not None,
    )
    return [line.replace("\0", " ") for line in lines]


def text_lines(
    title: str, facts: snapshot.Snapshot, health: snapshot.Verdict, news: Sequence[Row] = (), most: Optional[int] = None
) -> List[str]:
    """With `most`, the last rows give way to a line that counts them."""
    rows = [*news, *((row["status"].upper(), row["check"], row["message"], row["advice"]) for row in causes(health))]
    rows += [("note", "policy", note, "") for note in health["notes"]]
    rows += [("waived", row["check"], row["message"], "") for row in health["waived"]]
    states = [("", subject, counts, "") for subject, counts in state_lines(facts).items()]
    column = max((len(wording.one_line(row[1])) for row in (*rows, *states)), default=0)

    def lines_of(status: str, subject: str, message: str, advice: str) -> List[str]:
        lead = f"{status:<8}  {wording.one_line(subject):<{column}}  "
        width = max(_WIDTH - len(lead), 40)
        body = _wrapped(message, width, most=5) + (_wrapped(f"-> {advice}", width, "   ") if advice else [])
        return [(" " * len(lead) if index else lead) + line for index, line in enumerate(body)]

    lines = [f"{health['status'].upper():<8}  {wording.one_line(title)}: {tally(health)}"]
    ending = [line for row in states for line in lines_of(*row)]
    for index, row in enumerate(rows):
        own = lines_of(*row)
        if most and index and len(lines) + len(own) + len(ending) >= most:
            lines += lines_of("", "", f"And {len(rows) - index} more. Leave out `brief` to see all.", "")
            break
        lines += own
    return lines + ending
