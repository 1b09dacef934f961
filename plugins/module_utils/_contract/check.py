"""What a health check is, and what it sees."""

from typing import Any, Callable, Iterable, Mapping, NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import listed, plural

STATUSES = ("ok", "warning", "unknown", "critical")


class Unknown(Exception):
    """The facts can't tell. The message says what is missing."""


class NotApplicable(Exception):
    """There is nothing to judge. The message says why."""


class Finding(NamedTuple):
    status: str
    message: str
    advice: str
    value: Any = None
    threshold: Any = None


class Case(NamedTuple):
    """One check's view of a snapshot."""

    facts: Mapping[str, Any]
    defaults: Mapping[str, Any]
    thresholds: Mapping[str, Any]  # the policy's
    expect: Mapping[str, Any]
    # Checks pass what they would blame through these two, which hold back what the policy waives.
    unwaived_nodes: Callable[[Iterable[Data]], Sequence[Data]]  # groups with hostlist, count and maybe reason
    unwaived_queue: Callable[[str, Optional[str]], bool]  # a queue's name and the reason

    @property
    def limits(self) -> Mapping[str, Any]:
        return {**self.defaults, **self.thresholds}

    def defaulting(self, **limits: float) -> "Case":
        """With defaults that come from the cluster's own configuration."""
        return self._replace(defaults={**self.defaults, **limits})

    def get(self, path: str, default: Any = None) -> Any:
        value: Any = self.facts
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        return default if value is None else value

    def need(self, path: str) -> Any:
        """The fact at a dotted path, without which the check is unknown."""
        value = self.get(path)
        if value is None:
            error = self.get("errors", {}).get(path.split(".")[0])
            raise Unknown(error["message"] if error else f"The facts don't tell {path}.")
        return value

    def grade(self, value: float, message: str, advice: str) -> Iterable[Finding]:
        """A finding if the value has reached the `critical` or the `warning` limit."""
        for status in ("critical", "warning"):
            limit = self.limits.get(status)
            if limit is not None and value >= limit:
                return [Finding(status, message, advice, round(value, 4), limit)]
        return []


class Check(NamedTuple):
    id: str
    sections: Sequence[str]  # it is skipped unless all were asked for, and unknown if one could not be read
    judge: Callable[[Case], Iterable[Finding]]
    limits: Mapping[str, Optional[float]] = {}
    shares: Sequence[str] = ()  # the limits that run from 0 to 1


def problem_check(check_id: str, problem: str, predicate: str, advice: str) -> Check:
    """Fires on the jobs that the snapshot lists under one of its `problems`."""

    def judge(case: Case) -> Iterable[Finding]:
        jobs = case.need(f"jobs.problems.{problem}")
        message = f"{plural(jobs['count'], 'job')} {predicate}: {listed(jobs['ids'])}"
        return case.grade(jobs["count"], message, advice) if jobs["count"] else []

    return Check(check_id, ("jobs",), judge, {"warning": 1, "critical": None})
