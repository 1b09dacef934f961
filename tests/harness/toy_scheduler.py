"""A whole scheduler, as docs/contributing.md describes one. Its one command, `toyq`, prints tables."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import (
    accounting,
    actions,
    asking,
    check,
    commands,
    drainer,
    entry,
    explainer,
    metrics,
    operator,
    plans,
    readers,
    reading,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import conditions, records, waiting
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.values import integer
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Call
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Installation

JOB_STATES = {"R": "running", "W": "queued"}
FAULTS = [commands.Fault("no daemon", "unreachable", "Start toyd.")]


def toyq(source, *words):
    reply = commands.Commands(source, FAULTS).ask(Call(f"{words[0]}.txt", ("toyq", *words)))
    return [line.split() for line in reply.lines()]


class ToyReader(readers.Reader):
    def probe(self):
        return readers.Probe([records.Controller(host, True) for (host,) in toyq(self.source, "ping")])

    def identity(self):
        return records.Identity(cluster="playground", partial_view=False, scheduling=True)

    def diag(self):
        return {"cycles": 7}

    def queues(self, query):
        return [records.Queue("q", accepting=True, scheduling=True, default=True)]

    def nodes(self, query):
        found = []
        for name, word, *reasons in toyq(self.source, "nodes"):
            own = conditions.named(not_responding=word == "broken", drained=word == "closed")
            state = conditions.state_of(own, "allocated" if word == "busy" else "idle", has_jobs=word == "busy")
            found.append(
                records.Node(
                    name=name,
                    state=state,
                    conditions=own,
                    out_by=conditions.out_by(state, by_admin="drained" in own),
                    reason=next(iter(reasons), None),
                    drain_reasons=reasons,
                    queues=["q"],
                    cpus=records.Use(4, None),
                )
            )
        return found

    def jobs(self, query):
        for job_id, letter, *nodes in toyq(self.source, "jobs"):
            yield records.Job(id=job_id, state=JOB_STATES[letter], native_state=letter, user="ann", nodes=nodes)


class ToyAccounting(accounting.Accounting):
    def last_runs(self, numbers):
        for job_id, status, ended_at in toyq(self.reader.source, "log"):
            usage, outcome = {"slot_seconds": 60}, "success" if status == "0" else "failed"
            yield records.Run(
                job_id, user="ann", ended_at=int(ended_at), outcome=outcome, exit_status=int(status), raw=usage
            )

    def finished_runs(self, window):
        return self.last_runs(())

    def numbered_jobs(self, numbers, paths):
        return (records.Job(run.job_id, "completed", "C", outcome=run.outcome) for run in self.last_runs(numbers))


class ToyExplainer(explainer.Explainer):
    def queued(self, job):
        return waiting.Obstacle("queue", "toyd is having a nap.")


class ToyPlanner(plans.Planner):
    def drain(self, machines, reason, force):
        return plans.Plan(plans.steps_for(("toyq", "close", reason or "failing"), [each.name for each in machines]))

    def resume(self, machines, force):
        return plans.Plan(plans.steps_for(("toyq", "open"), [each.name for each in machines]))


class ToyDrainer(drainer.Drainer):
    def run(self, steps):
        for step in steps:
            toyq(self.source, *step.argv[1:])


class ToyOperator(operator.Operator):
    cancel_command = "toyq"

    def submit(self, target):
        return toyq(self.source, "submit")[0][0]

    def statuses(self, ids):
        ended = {job_id: integer(status) for job_id, status, _at in toyq(self.source, "log")}
        return {
            job_id: operator.TestJobStatus("failed" if ended[job_id] else "success", exit_status=ended[job_id])
            for job_id in ids
        }

    def cancel(self, ids, unconfirmed):
        toyq(self.source, "cancel", *ids)


def too_small(evidence):
    if evidence.nodes["total"] < evidence.limit("min_nodes"):
        yield check.Finding("warning", "toyd needs company", "Add a node.")


def detect(host, backend):
    folders = host.folders_with("toyq")
    return Installation(folders=folders, env=host.env, configured=True) if folders else None


def open_parts(source, backend):
    reader = ToyReader(source, asking.Notes())
    return reading.Parts(reader, ToyAccounting(reader), ToyExplainer(reader))


TOY = entry.Scheduler(
    name="toy",
    title="Toy Scheduler",
    backends=(entry.Backend("cli", can_act=True, saved_files=("ping.txt",)),),
    detect=detect,
    checks=[check.Check("toy_too_small", ("nodes",), too_small, {"min_nodes": 2})],
    planner=ToyPlanner(),
    metrics=lambda diag: metrics.figures({"cycles": ("cycles_total", "Cycles.", 1)}, diag),
)
READING = {"toy": reading.Reading(open_parts)}
ACTIONS = {"toy": actions.Actions(ToyOperator, ToyDrainer)}
