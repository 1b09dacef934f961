"""The role's order of work and its account, on a stand-in scheduler. The live tests run it on real ones."""

import json

import pytest

from harness.direct import CAPTURES, RECORDINGS
from harness.toy_torque import ToyTorque

NOWHERE = {"ansible_connection": "ssh", "ansible_ssh_common_args": "-o ProxyCommand=false"}
ROLE = "hpc.scheduler.rolling_maintenance"
REASON = "patch {{ 6*7 }}"

TASKS = """
- ansible.builtin.include_tasks: work.yml  # the role has a file of this name too
- ansible.builtin.import_tasks: step.yml  # and of this
- ansible.builtin.command: "false {{ 'hunter' ~ 2 }}"
  no_log: true
  when: inventory_hostname == 'failing'
- ansible.builtin.ping:
  vars: {ansible_connection: ssh, ansible_ssh_common_args: -o ProxyCommand=false}
  when: inventory_hostname == 'lost'
- ansible.builtin.command: "{{ toy }}/pbsnodes -o -N 'bad dimm' taken"
  when: inventory_hostname == 'taken'
- ansible.builtin.include_tasks: main.yml
  when: inventory_hostname == 'nested'
"""
WORK = """
- ansible.builtin.shell: echo work {{ inventory_hostname }} >> {{ toy }}/log
  notify: Restart
"""
RESUME = f"""{WORK}
- ansible.builtin.command: "{{{{ toy }}}}/pbsnodes -c -N '' n1"
  when: ansible_facts.system == 'Linux'  # the play gathers no facts, but the role does
"""


def play(toy, **more):
    handler = {"name": "Restart", "ansible.builtin.shell": "echo handler >> {{ toy }}/log; {{ restart | default('') }}"}
    variables = {
        "toy": str(toy.folder),
        "rolling_maintenance_sleep": 1,
        "rolling_maintenance_drain_timeout": 1,
        "rolling_maintenance_return_timeout": "{{ 1 if inventory_hostname == 'sick' else 120 }}",
    }
    return [{"hosts": "all", "gather_facts": False, "vars": variables, "roles": [ROLE], "handlers": [handler], **more}]


def account(run):
    return run.results(task=f"{ROLE} : Make up the account")[0]["ansible_facts"]["rolling_maintenance_result"]


@pytest.fixture
def tasks(tmp_path):
    (tmp_path / "tasks.yml").write_text(TASKS)
    (tmp_path / "work.yml").write_text(WORK)
    (tmp_path / "step.yml").write_text("- ansible.builtin.assert: {that: true, quiet: true}")
    return f"rolling_maintenance_tasks={tmp_path}/tasks.yml"


def logged(toy, word):
    return [name for line in toy.log() if line.startswith(word) for name in line.split()[1:]]


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_every_way_to_fail_leaves_the_node_drained_and_stops_no_other(request, core, tmp_path, tasks):
    names = [
        "failing",
        "good",
        "unreachable",
        "busy",
        "foreign",
        "lost",
        "taken",
        "sick",
        "restart",
        "nested",
        "earlier",
    ]
    notes = {**dict.fromkeys(names), "foreign": f"{REASON} panel", "earlier": f"FAILED (check): {REASON}"}
    toy = ToyTorque(tmp_path / "toy", CAPTURES, notes, busy=["busy"])
    policy = {"expect": {"mounts": ["/no/such/mount"]}, "waivers": [{"reason": "patch"}]}
    own = {"unreachable": NOWHERE, "sick": {"health_check_policy": policy}, "restart": {"restart": "false"}}
    hosts = {name: toy.host(name, **own.get(name, {})) for name in [*names, "head"]}
    (tmp_path / "vars.yml").write_text(f"rolling_maintenance_reason: !unsafe '{REASON}'")
    variables = f"{tasks} rolling_maintenance_batch_size=40% rolling_maintenance_max_failures=9"
    run = request.getfixturevalue(core).playbook(play(toy), "-e", variables, "-e", f"@{tmp_path}/vars.yml", hosts=hosts)

    assert sorted(logged(toy, "work")) == sorted({*names} - {"unreachable", "busy", "foreign"}), run
    assert "earlier" in toy.log()[0] and sorted(logged(toy, "resume")) == ["earlier", "good"]
    steps = {
        "failing": "tasks",
        "busy": "wait",
        "lost": "tasks",
        "sick": "check",
        "restart": "tasks",
        "nested": "tasks",
    }
    assert {name: note.partition(" [work tasks-")[0] for name, note in toy.drains().items()} == {
        "foreign": notes["foreign"],
        "taken": "bad dimm",
        **{name: f"FAILED ({step}): {REASON}" for name, step in steps.items()},
    }
    result = account(run)
    assert (result["done"], result["left_alone"]) == (["good", "earlier"], ["foreign", "taken", "head"])
    assert (set(result["failed"]), set(result["still_drained"])) == ({*steps, "unreachable"}, set(steps))
    assert "/no/such/mount is not mounted" in result["causes"]["sick"]
    assert "Include yours by its full path" in result["causes"]["nested"]
    assert result["causes"]["foreign"] == f"drained: {REASON} panel"
    assert run.returncode and "hunter2" not in run.stdout


def test_a_name_remembers_and_needed_is_judged_with_facts(ansible, tmp_path):
    names = ["n1", "n2", "n3"]
    toy = ToyTorque(tmp_path / "toy", CAPTURES, dict.fromkeys(names))
    hosts = {name: toy.host(name, hpc_query_host="n1") for name in names}
    variables = {
        "rolling_maintenance_tasks": str(tmp_path / "tasks.yml"),
        "rolling_maintenance_name": "Kernel 6.12 für alle",
        "rolling_maintenance_needed": "{{ ansible_facts.system == 'Linux' and inventory_hostname != 'n3' }}",
    }
    (tmp_path / "tasks.yml").write_text(f"{WORK}  failed_when: inventory_hostname == 'n2'\n")
    first = account(ansible.playbook(play(toy), "-e", json.dumps(variables), hosts=hosts))
    assert (first["done"], first["failed"], first["causes"]["n3"]) == (
        ["n1"],
        ["n2"],
        "it does not need the maintenance",
    )
    (tmp_path / "tasks.yml").write_text(WORK)
    run = ansible.playbook(play(toy), "-e", json.dumps(variables), hosts=hosts)
    assert (run.returncode, account(run)["done"], toy.drains()) == (0, ["n2"], {}), run
    assert logged(toy, "work") == ["n1", "n2", "n2"] and "The tasks have changed since n1 was done" in run.stderr


def test_after_too_many_failures_the_waiting_nodes_are_given_back(ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, dict.fromkeys(["n1", "n2", "n3"]), busy=["n2", "n3"])
    (tmp_path / "tasks.yml").write_text("- ansible.builtin.fail:")
    variables = f"rolling_maintenance_tasks={tmp_path}/tasks.yml rolling_maintenance_batch_size=2"
    hosts = {name: toy.host(name, hpc_query_host="n1") for name in ("n1", "n2", "n3")}
    run = ansible.playbook(play(toy), "-e", f"{variables} rolling_maintenance_drain_timeout=600", hosts=hosts)
    assert (account(run)["not_started"], list(toy.drains()), logged(toy, "resume")) == (["n2", "n3"], ["n1"], ["n2"]), (
        run
    )


@pytest.mark.parametrize(
    ("content", "variables", "keywords", "words"),
    [
        (None, {}, {}, "names no file"),
        ("---\n# nothing: yet\n", {}, {}, "holds no task"),
        ("- ansible.builtin.pong:\n", {}, {}, "ansible.builtin.pong"),
        ("- hosts: all\n  tasks: []\n", {}, {}, "hosts"),
        (f"{WORK}- meta: end_host\n  when: true\n", {}, {}, "would leave the node drained"),
        (WORK, {"tasks": ""}, {}, "nothing to do"),
        (WORK, {"reason": " "}, {}, "`rolling_maintenance_reason` is empty"),
        (WORK, {"batch_size": "two"}, {}, "The batch size is 'two'"),
        (WORK, {"name": 6.10}, {}, "Put the name in quotes"),
        (WORK, {"needed": "kernel != '6.12'"}, {}, "an expression in double braces"),
        (WORK, {"needed": "{{ kernal }}"}, {}, "can't be judged for n1"),
        (WORK, {"name": "x", "state_dir": "/dev/null/x"}, {}, "Name another folder"),
        (WORK, {"policy": {"skip": ["host_dsk"]}}, {}, "Did you mean 'host_disk'"),
        (WORK, {"canary": True, "canary_options": {"queues": ["nosuch"]}}, {}, "Unknown queue 'nosuch'"),
        (WORK, {}, {"vars": {"facts_options": {"backend": "pyslurm"}}}, "can only read"),
        (WORK, {}, {"vars": {"facts_options": {"replay": str(RECORDINGS / "slurm-24.11.5")}}}, "only in check mode"),
        (WORK, {}, {"serial": 1}, "Remove `serial`"),
        (WORK, {}, {"strategy": "free"}, "`strategy` from the play"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_mistake_ends_the_play_before_any_drain(ansible, tmp_path, content, variables, keywords, words):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, dict.fromkeys(["n1", "n2"]))
    if content:
        (tmp_path / "tasks.yml").write_text(content)
    given = {"tasks": str(tmp_path / "tasks.yml"), **variables}
    extra = json.dumps({f"rolling_maintenance_{name}": value for name, value in given.items()})
    hosts = {name: toy.host(name, hpc_query_host="n1") for name in ("n1", "n2")}
    run = ansible.playbook(play(toy, **keywords), "-e", extra, hosts=hosts)
    assert run.returncode and words in " ".join((run.stdout + run.stderr).split()), run
    assert toy.log() == []


def test_nothing_more_runs_on_a_node_that_was_resumed_during_the_tasks(ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, {"n1": None})
    (tmp_path / "tasks.yml").write_text(RESUME)
    variables = f"rolling_maintenance_tasks={tmp_path}/tasks.yml rolling_maintenance_reboot=true"
    harmless = {"reboot_command": "/bin/false"}
    host = toy.host("n1", hpc_query_host="n1", rolling_maintenance_reboot_options=harmless)
    run = ansible.playbook(play(toy), "-e", variables, hosts={"n1": host})
    assert run.returncode and account(run)["causes"]["n1"].startswith("tasks: Somebody returned the node"), run
    assert toy.drains()["n1"].startswith("FAILED (tasks): rolling maintenance [work ")
    assert toy.log() == ["drain n1", "work n1", "resume n1", "drain n1"]


def test_check_mode_shows_the_plan_and_runs_no_task(ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, {"n1": None, "n2": "rolling maintenance", "n3": None}, busy=["n1"])
    (tmp_path / "tasks.yml").write_text(f"{WORK}  check_mode: false\n  tags: [always]\n")
    variables = f"rolling_maintenance_tasks={tmp_path}/tasks.yml rolling_maintenance_batch_size=2"
    hosts = {name: toy.host() for name in ("n1", "n2", "n3", "head")}
    run = ansible.playbook(play(toy), "--check", "-e", variables, hosts=hosts)
    assert (run.returncode, toy.log()) == (0, []), run
    head, first, second, earlier, end, alone = run.results(task=f"{ROLE} : Show the plan")[0]["msg"]
    assert head.startswith("3 nodes to do, with at most 2 out") and end.startswith("The latest possible end is 2")
    assert (first, second) == ("1. n[2-3] (empty)", "2. n1 (a job has no time limit)")
    assert (earlier, alone) == ("Picked up from an earlier run: n2", "Left alone: head (not a node of the scheduler)")
    assert not (toy.folder / "state").exists()
