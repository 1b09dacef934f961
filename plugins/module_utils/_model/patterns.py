"""The neutral filters: exact names, globs and, for nodes, hostlists."""

import fnmatch
import re
from typing import Callable, Iterable, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import unknown_name
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import short
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Job

Matcher = Callable[[str], bool]

_TASK_ID = re.compile(r"([0-9]+)[_.\[]([0-9]{1,12})(?:\].*)?$")


def is_glob(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


def matcher(patterns: Sequence[str]) -> Matcher:
    """No patterns match everything. A pattern also matches itself, for ids such as `17[3]`."""
    exact = set(patterns)
    globs = [pattern for pattern in patterns if is_glob(pattern)]
    return lambda name: not exact or name in exact or any(fnmatch.fnmatchcase(name, glob) for glob in globs)


def node_names(given: Sequence[str]) -> List[str]:
    # Ansible splits a string given for a list on commas, also inside brackets.
    return hostlists.expand(",".join(given))


def node_matcher(given: Sequence[str]) -> Matcher:
    if not given:
        return matcher(())
    names = node_names(given)
    matches = matcher(names)
    literal = set(given)  # a PBS vnode's name holds brackets
    qualified = {short(name) for name in names if "." in name and not is_glob(name)}
    return lambda name: name in literal or name in qualified or matches(name) or matches(name.split(".")[0])


def job_matcher(ids: Sequence[str]) -> Callable[[Job], bool]:
    """An array's id selects all of its tasks, and a task's id the pending range that holds it."""
    # As a glob, PBS's task `17[3]` would select job 173.
    matches = matcher([re.sub(r"^([0-9]+)\[([0-9]*\])", r"\1[[]\2", job_id) for job_id in ids])
    tasks = [(match.group(1), int(match.group(2))) for match in map(_TASK_ID.match, ids) if match]

    def selected(job: Job) -> bool:
        if matches(job.id) or any(map(matches, job.aliases)):
            return True
        array = job.array
        if array is None:
            return False
        number = re.split(r"\D", array.job_id)[0]
        return matches(array.job_id) or any(
            number == job_id and task_ranges.contains(array.tasks, task) for job_id, task in tasks
        )

    return selected


def require_queues(patterns: Sequence[str], known: Iterable[str]) -> None:
    """A mistyped queue must not pass for an empty one."""
    names = set(known)
    for pattern in patterns:
        if not is_glob(pattern) and pattern not in names:
            raise unknown_name("queue", pattern, names)
