"""What a scheduler's package provides."""

import abc
import functools
import re
from typing import Any, Callable, Collection, Dict, Iterator, List, NamedTuple, Optional, Sequence, TypeVar, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import (
    Controller,
    Data,
    Identity,
    Instance,
    Job,
    JobLimit,
    Node,
    Query,
    Queue,
    Reservation,
    Run,
    Window,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Call, Reply
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source

PROBE_S = 15

_Value = TypeVar("_Value")
_Method = TypeVar("_Method", bound=Callable[..., Any])


def once(method: _Method) -> _Method:
    """Ask the scheduler one time, however many sections need the answer. A failure is remembered too."""

    @functools.wraps(method)
    def remembered(self: "Adapter") -> Any:
        if method not in self.answers:
            try:
                self.answers[method] = method(self)
            except SchedulerError as error:
                self.answers[method] = error
        if isinstance(self.answers[method], SchedulerError):
            raise self.answers[method]
        return self.answers[method]

    return cast(_Method, remembered)


def if_recorded(read: Callable[[], _Value]) -> Optional[_Value]:
    """None where a recording lacks the file, or a host the command."""
    try:
        return read()
    except SchedulerError as error:
        if error.kind != "absent":
            raise
        return None


class Fault(NamedTuple):
    """A failure that a command's stderr gives away."""

    pattern: str
    kind: str
    advice: str


class Probe(NamedTuple):
    controllers: Sequence[Controller]
    error: Optional[SchedulerError] = None  # why no controller answers


class Adapter(abc.ABC):
    """Turns one scheduler's answers into records. Every method may raise SchedulerError. It lives for one snapshot."""

    faults: Sequence[Fault] = ()
    tells_boot_time = False

    def __init__(self, source: Source) -> None:
        self.source = source
        self.answers: Dict[Any, Any] = {}
        self.warnings: List[str] = []
        self.malformed = 0
        self.first_malformed: Optional[str] = None
        self.covered_from_at: Optional[int] = None  # set where accounting begins before the records delivered

    def failure(self, reply: Reply) -> SchedulerError:
        told = (re.sub(r"^\w+: error: (_\w+: )?", "", line.strip()) for line in reply.stderr.splitlines())
        lines = list(dict.fromkeys(filter(None, told)))
        for fault in self.faults:
            for line in lines:
                if re.search(fault.pattern, line):
                    return SchedulerError(fault.kind, f"{reply.label} failed: {line[:300].rstrip('.')}. {fault.advice}")
        said = "; ".join(lines[-3:])[:300] or "it gave no reason"
        return SchedulerError(
            "parse", f"{reply.label} failed with exit code {reply.exit_code}: {said}. Run it by hand to see more."
        )

    def ask(self, call: Call) -> Reply:
        """The reply raises the matching fault at its end if the command failed."""

        def check(reply: Reply) -> None:
            if reply.exit_code:
                raise self.failure(reply)

        return self.source.run(call).checked(check)

    def optional(self, what: str, read: Callable[[], _Value]) -> Optional[_Value]:
        """For what only adds to an answer: a failure is a warning, and what a recording lacks not even that."""
        try:
            return if_recorded(read)
        except SchedulerError as error:
            self.warnings.append(f"Could not read {what}: {error}")
            return None

    def skip_malformed(self, place: str) -> None:
        """Count an accounting record that can't be read. `place` is like `FILE line 7`."""
        self.malformed += 1
        self.first_malformed = self.first_malformed or place

    @abc.abstractmethod
    def probe(self) -> Probe:
        """The cheapest call that shows whether a controller answers, limited to PROBE_S."""

    @abc.abstractmethod
    def prepare(self, needs: Collection[str]) -> None:
        """Start the calls behind these of diag, config, queues, nodes, jobs, reservations and usage.

        Those methods are then called with an empty Query. Without this call they must work too.
        """

    @abc.abstractmethod
    def identity(self) -> Identity: ...

    @abc.abstractmethod
    def diag(self) -> Data: ...

    @abc.abstractmethod
    def config(self) -> Data: ...

    @abc.abstractmethod
    def queues(self, query: Query) -> List[Queue]: ...

    @abc.abstractmethod
    def nodes(self, query: Query) -> List[Node]: ...

    @abc.abstractmethod
    def named_nodes(self, names: Sequence[str]) -> List[Node]:
        """At least those of these nodes that exist, without listing all. No name starts with a dash."""

    @abc.abstractmethod
    def jobs(self, query: Query) -> Iterator[Job]:
        """Finished jobs may be left out only if `query.states` is given and lacks completed and crossrun."""

    @abc.abstractmethod
    def job_limit(self) -> Optional[JobLimit]:
        """None where there is no limit. Where it can't be read, its `maximum` is None."""

    @abc.abstractmethod
    def reservations(self) -> List[Reservation]: ...

    @abc.abstractmethod
    def running_usage(self) -> Iterator[Run]: ...

    @abc.abstractmethod
    def finished_usage(self, window: Window) -> Iterator[Run]:
        """Called without a probe: accounting can outlive the controller."""

    def detailed(self, found: Sequence[Job]) -> List[Job]:
        """The jobs that job_info returns, with the fields that are too costly to get for all that `jobs` delivered."""
        return list(found)

    def instances(self, query: Query) -> Optional[List[Instance]]:
        """None where an instance is simply a node that names the queue."""
        return None
