"""Facts, listings and filters of a live Grid Engine cell, compared with what its own commands say."""

import json
from xml.etree import ElementTree

import pytest

from harness.direct import statuses
from lab.gridengine_scenario import QUEUE_STATES
from lab.roots import TESTED_SUITES

one_suite = pytest.mark.parametrize("suite", TESTED_SUITES[:1], indirect=True)

STATES = {
    "running": ("running", "scaled", "tight", "loose", "held_running", "restarted", "orphan", "in_reservation"),
    "suspended": ("suspended", "queue_suspended", "subordinated", "over_threshold"),
    "exiting": ("deleting",),
    "queued": ("requeued", "waiting", "too_wide", "deadline", "breaks_queue"),
    "held": ("errored", "held", "admin_held", "dependent", "array_dependent"),
    "waiting": ("begin",),
    "completed": ("completed", "failed", "completed_array"),
}
SLOT_ELEMENTS = {"reserved": "resv"}


def task(module, **arguments):
    return {f"hpc.scheduler.{module}": arguments}


def succeeded(ansible, lab, *tasks):
    results = ansible.tasks(tasks, on=lab)
    assert [result for result in results if result["failed"]] == []
    return results


def qstat(lab, *options):
    return ElementTree.fromstring(lab.run("qstat", "-xml", *options))


def listed_ids(lab, *options):
    rows = qstat(lab, *(() if "-u" in options else ("-u", "*")), *options).iter("job_list")
    return [".".join(filter(None, (row.findtext("JB_job_number"), row.findtext("tasks")))) for row in rows]


def instances_of(result):
    return {instance["name"]: instance for queue in result["queues"] for instance in queue["instances"]}


def at(data, path):
    for key in path.split("."):
        data = data[key]
    return data


def test_snapshot_equals_qstat(ansible, mixed_gridengine):
    lab = mixed_gridengine
    gathered, listing, diagnosis = succeeded(
        ansible, lab, task("hpc_facts", gather_subset="all"), task("job_info", native_states="az"), task("hpc_diag")
    )
    facts = gathered["ansible_facts"]["hpc"]
    assert (facts["errors"], facts["scheduler"]["version"], facts["config"]["max_jobs"]) == ({}, "8.1.9", 0)

    summaries = {row.findtext("name"): row for row in qstat(lab, "-g", "c", "-ext")}
    assert facts["queues"].keys() == summaries.keys()
    for name, queue in facts["queues"].items():
        ours = {SLOT_ELEMENTS.get(key, key): value for key, value in {**queue["slots"], **queue["native"]}.items()}
        assert ours == {child.tag: int(child.text) for child in summaries[name] if child.tag not in ("name", "load")}
        assert (queue["load"] is None) == (summaries[name].find("load") is None)

    counts = facts["jobs"]["counts"]
    assert (counts["total"] - counts["completed"], counts["completed"]) == (len(listed_ids(lab, "-g", "d")), 5)
    assert facts["jobs"]["counts"] == listing["counts"]
    expected = {name: state for state, names in STATES.items() for name in names}
    assert {job["name"]: job["state"] for job in listing["jobs"] if job["name"] in expected} == expected
    assert {problem: entry["ids"] for problem, entry in facts["jobs"]["problems"].items() if entry["count"]} == {
        "in_error": [lab.jobs["errored"]],
        "stuck_exiting": [lab.jobs["deleting"]],
        "never_runnable": [lab.jobs["too_wide"]],
    }
    assert facts["nodes"]["total"] == len(lab.run("qconf", "-sel").split())
    assert [(group["hostlist"], group["state"]) for group in facts["nodes"]["unavailable"]] == [("node4", "down")]
    assert [(item["name"], item["hostlist"]) for item in facts["reservations"]] == [("reserved", "node2")]
    assert {row["state"] for row in facts["diag"]["broken_instances"]} == set("Euco")
    assert statuses(diagnosis["health"]).keys() == {
        "nodes_unavailable",
        "queues_unavailable",
        "jobs_never_runnable",
        "jobs_in_error",
        "jobs_stuck_exiting",
        "gridengine_instances_broken",
        "gridengine_alarms",
    }


@one_suite
def test_every_field_has_a_value(ansible, mixed_gridengine):
    lab = mixed_gridengine
    listing, queues, own = succeeded(
        ansible,
        lab,
        task("job_info", native_states="az"),
        task("queue_info", instances=True, show_resources=["lic", "rack"]),
        task("hpc_facts", gather_subset="min", node_name="node2"),
    )
    jobs = {job["name"]: job for job in reversed(listing["jobs"])}
    instances = instances_of(queues)
    ids = lab.jobs

    def positive(value):
        return value > 0

    def fraction(value):
        return 0 <= value <= 1

    table = {
        "running": {
            "priority": positive,
            "account": "sge",
            "submitted_at": positive,
            "started_at": positive,
            "time_limit_s": 86400,
            "native.posix_priority": -100,
            "native.normalized_posix_priority": fraction,
            "native.normalized_urgency": fraction,
            "native.normalized_tickets": fraction,
            "native.urgency": lambda value: value >= 1200,
            "native.resource_contribution": 1200,
            "native.wait_contribution": lambda value: value >= 0,
            "native.tickets": positive,
            "native.job_override_tickets": 500,
            "native.override_tickets": positive,
            "native.functional_tickets": positive,
            "native.share_tree_tickets": 0,
            "native.share": positive,
            "native.job_share": 7,
            "native.project": "physics",
            "native.queue": "all.q@node1",
            "native.full_name": "running",
            "native.checkpoint_environment": "checkpoint",
            "native.default_requests": {"scratch": "1M"},
            "native.hard_requests": {"h_rt": "86400", "license": "2"},
            "native.hard_request_contributions.license": 200,
            "native.soft_requests": {"rack": "r1"},
            "native.hard_queues": ["all.q@node1"],
            "native.soft_queues": ["all.q"],
            "native.binding": "set linear:1",
        },
        "scaled": {"native.department": "chem", "usage.cpu": positive, "usage.mem": positive, "usage.io": positive},
        "tight": {
            "slots": 4,
            "nodes": ["node1", "node2"],
            "native.role": "MASTER",
            "native.master_queue": "all.q@node1",
            "native.master_queues": ["all.q@node1"],
            "native.granted_pe": {"name": "tight", "slots": 4},
            "native.sub_tasks": lambda tasks: (
                {(each["id"], each["state"], each["exit_status"]) for each in tasks}
                == {("1.node2", "completed", 3), ("2.node2", "running", None), ("1.node1", "running", None)}
            ),
        },
        "too_wide": {"native.requested_pe": {"name": "tight", "slots": "50-60"}, "native.scheduler_messages": bool},
        "deadline": {"native.deadline_at": positive, "native.deadline_contribution": positive},
        "begin": {"native.begin_at": positive},
        "in_reservation": {"native.reservation": "1"},
        "array": {"array.max_running": 2},
        "dependent": {
            "dependencies": [ids["running"], ids["suspended"]],
            "native.predecessors": [ids["running"], ids["suspended"]],
            "native.requested_predecessors": ["running", ids["suspended"]],
        },
        "array_dependent": {
            "task_count": 34,
            "native.array_predecessors": [ids["array"]],
            "native.requested_array_predecessors": ["array"],
        },
        "errored": {"native.error_reason": lambda text: "/nonexistent" in text},
        "failed": {"native_state": "z", "outcome": "failed", "exit_status": 3},
        "all.q@node2": {
            "native.type": "BIPC",
            "native.arch": bool,
            "load": lambda value: value >= 0,
            "slots.total": 10,
            "slots.used": 5,
            "slots.reserved": 2,
            "jobs": [ids[name] for name in ("scaled", "tight", "loose", "in_reservation")],
            "native.resources": [{"name": "license", "value": "8", "dominance": "gc"}],
        },
        "load_alarm.q@node1": {"native.load_alarm_reason": lambda text: "load-threshold=1000T" in text},
        "suspend_alarm.q@node1": {"native.suspend_alarm_reason": lambda text: "suspend-threshold=1000T" in text},
        "error.q@node1": {"native.messages": lambda texts: "QERROR" in texts[0]},
        "ambiguous.q@node1": {"native.messages": lambda texts: "ambiguous" in texts[0]},
    }
    wrong = {
        (name, path): value
        for name, fields in table.items()
        for path, right in fields.items()
        for value in [at({**jobs, **instances}[name], path)]
        if not (right(value) if callable(right) else value == right)
    }
    assert wrong == {}
    assert {name: each["native_state"] for name, each in instances.items() if each["native_state"]} == QUEUE_STATES
    assert own["ansible_facts"]["hpc"]["node"]["native"]["usage_scaling"] == {"cpu": 10, "mem": 2, "io": 3}

    # Without -f, qstat gives a parallel job one row, with the usage of all its tasks.
    row = next(row for row in qstat(lab, "-ext", "-u", "*").iter("job_list") if row.findtext("JB_name") == "tight")
    assert jobs["tight"]["usage"]["io"] == pytest.approx(float(row.findtext("io_usage")), rel=0.05)


@one_suite
def test_filters_select_what_grid_engine_selects(ansible, mixed_gridengine):
    lab = mixed_gridengine
    of_queues = [
        ({"resources": {"rack": "r1"}}, ("-l", "rack=r1")),
        ({"parallel_environments": ["tight"]}, ("-pe", "tight")),
        ({"queue_users": ["bob"], "resources": ["hostname=node1"]}, ("-U", "bob", "-l", "hostname=node1")),
        ({"queue_states": "dE"}, ("-qs", "dE")),
    ]
    of_jobs = [
        *of_queues,
        ({"queues": ["disabled.q", "sub*"]}, ("-q", "disabled.q,sub*")),
        ({"users": ["bob"]}, ("-u", "bob")),
        ({"native_states": ["hs", "ha"]}, ("-s", "hsha")),
        ({"native_states": "z"}, ("-s", "z")),
        ({"expand": "array"}, ("-g", "d")),
    ]
    results = iter(
        succeeded(
            ansible,
            lab,
            *(task("queue_info", instances=True, **options) for options, _words in of_queues),
            *(task("job_info", fields=["id"], **options) for options, _words in of_jobs),
            task("queue_info", instances=True, skip_empty=True),
            task("node_info", queue_states="u"),
            task("job_info", ids=[lab.jobs["tight"]], expand="pe"),
        )
    )
    for _options, words in of_queues:
        assert instances_of(next(results)).keys() == set(lab.run("qselect", *words).split()), words
    for _options, words in of_jobs:
        theirs = listed_ids(lab, "-f", *words)
        assert sorted(job["id"] for job in next(results)["jobs"]) == sorted(set(theirs)), words
    busy = {row.findtext("name") for row in qstat(lab, "-f", "-ne", "-u", "*").iter("Queue-List")}
    assert instances_of(next(results)).keys() == busy
    assert [node["name"] for node in next(results)["nodes"]] == ["node4"]
    slots = next(results)
    assert [job["native"]["role"] for job in slots["jobs"]] == ["MASTER", "SLAVE", "SLAVE", "SLAVE", "SLAVE"]
    assert slots["counts"]["total"] == 1


@one_suite
def test_wrong_filters_are_named(ansible, mixed_gridengine):
    cases = {
        "Did you mean 'license'": task("job_info", resources="licence=1"),
        "Did you mean 'tight'": task("queue_info", parallel_environments="thight"),
        "Did you mean 'all.q'": task("job_info", queues="al.q"),
        "mem_total=$(reboot)": task("node_info", resources="mem_total=$(reboot)"),
    }
    for (told, _task), result in zip(
        cases.items(), ansible.tasks(list(cases.values()), on=mixed_gridengine), strict=True
    ):
        assert result["failed"] and told in result["msg"]


@one_suite
def test_a_recording_replays_and_holds_no_environment(ansible, mixed_gridengine):
    lab, folder = mixed_gridengine, "/var/tmp/recording"
    live, replayed, jobs, replayed_jobs = succeeded(
        ansible,
        lab,
        task("hpc_facts", gather_subset="all", record=folder),
        task("hpc_facts", gather_subset="all", replay=folder),
        task("job_info", states=["held", "completed"], fields=["id", "account", "reason", "exit_status"]),
        task(
            "job_info", states=["held", "completed"], fields=["id", "account", "reason", "exit_status"], replay=folder
        ),
    )
    assert live["ansible_facts"] == replayed["ansible_facts"]
    assert jobs["jobs"] == replayed_jobs["jobs"]
    assert "O_HOME" in lab.run("qstat", "-xml", "-j", "*")
    assert "O_HOME" not in json.dumps(live) + "".join(file.read_text() for file in lab.path(folder).iterdir())


@one_suite
def test_python_36_on_a_compute_node(oldest_ansible, python36, mixed_gridengine):
    node = mixed_gridengine.local_vars(host="node2", python=python36)
    own, everything, jobs = succeeded(
        oldest_ansible, node, task("hpc_facts"), task("hpc_diag", gather_subset="all"), task("job_info", expand=True)
    )
    facts = own["ansible_facts"]["hpc"]
    assert (facts["gathered"], facts["node"]["name"], facts["errors"]) == (["scheduler", "node", "host"], "node2", {})
    assert (everything["errors"], everything["jobs"]["counts"]["running"]) == ({}, jobs["counts"]["running"])


@one_suite
def test_one_playbook_on_slurm_and_grid_engine(ansible, mixed_slurm, mixed_gridengine):
    names = ["running", "held", "admin_held", "dependent", "suspended", "begin", "failed"]
    states = ["running", "held", "suspended", "waiting", "completed"]
    tasks = [
        task("hpc_facts"),
        task("job_info", names=names, states=states, fields=["name", "state", "outcome"]),
        task("node_info", states=["down"]),
    ]
    play = {"hosts": "all", "gather_facts": False, "tasks": tasks}
    run = ansible.playbook([play], hosts={"slurm": mixed_slurm, "gridengine": mixed_gridengine})
    assert run.returncode == 0, str(run)

    def seen(host):
        gathered, jobs, nodes = run.results(host=host)
        facts = gathered["ansible_facts"]["hpc"]
        assert facts["scheduler"]["type"] == host
        shapes = [set(part) for part in (facts, facts["jobs"], facts["nodes"], nodes["nodes"][0])]
        return shapes, {job["name"]: (job["state"], job["outcome"]) for job in jobs["jobs"]}

    assert seen("gridengine")[1].keys() == set(names)
    assert seen("gridengine") == seen("slurm")
