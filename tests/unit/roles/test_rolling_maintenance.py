"""The role's order of work and its account, on a stand-in scheduler. Molecule runs it on real ones."""

import json

import pytest

from harness.direct import CAPTURES, RECORDINGS
from harness.toy_torque import ToyTorque

NOWHERE = {"ansible_connection": "ssh", "ansible_ssh_common_args": "-o ProxyCommand=false"}
ROLE = "hpc.scheduler.rolling_maintenance"
REASON = "patch {{ 6*7 }}"

TASKS = """
- ansible.builtin.include_tasks: drain.yml  # the role has a file of this name too
- ansible.builtin.command: "false {{ 'hunter' ~ 2 }}"
  no_log: true
  when: inventory_hostname == 'failing'
- ansible.builtin.ping:
  vars: {ansible_connection: ssh, ansible_ssh_common_args: -o ProxyCommand=false}
  when: inventory_hostname == 'lost'
- ansible.builtin.command: "{{ toy }}/pbsnodes -o -N 'bad dimm' taken"
  when: inventory_hostname == 'taken'
"""
WORK = """
- ansible.builtin.shell: echo work >> {{ toy }}/log
  notify: Restart
"""
RESUME = """
- ansible.builtin.command: "{{ toy }}/pbsnodes -c -N '' n1"
  when: ansible_facts.system == 'Linux'  # the play gathers no facts, but the role does
"""
# What Slurm shows after `scontrol reboot reason="new kernel"`.
REBOOT_WITH_REASON = """
- ansible.builtin.command: "{{ toy }}/pbsnodes -o -N 'new kernel : reboot issued' n1"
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
    (tmp_path / "drain.yml").write_text(WORK)
    return f"rolling_maintenance_tasks={tmp_path}/tasks.yml"


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_every_way_to_fail_leaves_the_node_drained_and_stops_no_other(request, core, tmp_path, tasks):
    names = ["failing", "good", "unreachable", "busy", "foreign", "lost", "taken", "sick", "restart", "earlier"]
    notes = {**dict.fromkeys(names), "foreign": f"{REASON} panel", "earlier": f"FAILED (check): {REASON}"}
    toy = ToyTorque(tmp_path / "toy", CAPTURES, notes, busy=["busy"])
    policy = {"expect": {"mounts": ["/no/such/mount"]}, "waivers": [{"reason": "patch"}]}
    own = {"unreachable": NOWHERE, "sick": {"health_check_policy": policy}, "restart": {"restart": "false"}}
    hosts = {name: toy.host(**own.get(name, {})) for name in [*names, "head"]}
    (tmp_path / "vars.yml").write_text(f"rolling_maintenance_reason: !unsafe '{REASON}'")
    variables = f"{tasks} rolling_maintenance_batch_size=40% rolling_maintenance_max_failures=9"
    run = request.getfixturevalue(core).playbook(play(toy), "-e", variables, "-e", f"@{tmp_path}/vars.yml", hosts=hosts)

    assert toy.log() == [
        *("drain earlier", "work", "handler", "resume earlier"),
        *("drain busy failing good", "work", "work", "handler", "resume good", "drain failing", "drain busy"),
        *("drain lost restart sick taken", *["work"] * 4, "drain taken", *["handler"] * 3),
        *("drain sick", "drain lost restart"),
    ], run
    steps = {"failing": "tasks", "busy": "wait", "lost": "tasks", "sick": "check", "restart": "tasks"}
    assert toy.drains() == {
        "foreign": notes["foreign"],
        "taken": "bad dimm",
        **{name: f"FAILED ({step}): {REASON}" for name, step in steps.items()},
    }
    result = account(run)
    assert (result["done"], sorted(result["left_alone"])) == (["earlier", "good"], ["foreign", "head", "taken"])
    assert (set(result["failed"]), set(result["still_drained"])) == ({*steps, "unreachable"}, set(steps))
    assert "/no/such/mount is not mounted" in result["causes"]["sick"]
    assert result["causes"]["foreign"] == f"drained: {REASON} panel"
    assert run.returncode and "hunter2" not in run.stdout


@pytest.mark.parametrize(
    ("content", "variables", "keywords", "words"),
    [
        (None, {}, {}, "names no file"),
        ("---\n# nothing: yet\n", {}, {}, "holds no task"),
        ("- ansible.builtin.pong:\n", {}, {}, "ansible.builtin.pong"),
        ("- hosts: all\n  tasks: []\n", {}, {}, "hosts"),
        (f"{WORK}- meta: end_host\n  when: true\n", {}, {}, "would leave the node drained"),
        (WORK, {"tasks": ""}, {}, "nothing to do"),
        (WORK, {"reason": " "}, {}, "`reason` is empty"),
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
    hosts = {name: toy.host(hpc_query_host="n1") for name in ("n1", "n2")}
    run = ansible.playbook(play(toy, **keywords), "-e", extra, hosts=hosts)
    assert run.returncode and words in " ".join((run.stdout + run.stderr).split()), run
    assert toy.log() == []


def test_a_node_that_was_resumed_during_the_tasks_is_not_rebooted(ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, {"n1": None})
    (tmp_path / "tasks.yml").write_text(RESUME)
    variables = f"rolling_maintenance_tasks={tmp_path}/tasks.yml rolling_maintenance_reboot=true"
    harmless = {"reboot_command": "/bin/false"}
    host = toy.host(hpc_query_host="n1", rolling_maintenance_reboot_options=harmless)
    run = ansible.playbook(play(toy), "-e", variables, hosts={"n1": host})
    assert run.returncode and "so it was not rebooted" in account(run)["causes"]["n1"], run
    assert toy.drains() == {"n1": "FAILED (reboot): rolling maintenance"}


def test_a_reason_that_the_reboot_brought_is_no_success(ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, {"n1": None})
    (tmp_path / "tasks.yml").write_text(REBOOT_WITH_REASON)
    variables = f"rolling_maintenance_tasks={tmp_path}/tasks.yml"
    run = ansible.playbook(play(toy), "-e", variables, hosts={"n1": toy.host(hpc_query_host="n1")})
    assert run.returncode and "give `scontrol reboot` no `reason=`" in account(run)["causes"]["n1"], run
    assert toy.drains() == {"n1": "new kernel : reboot issued"}


def test_check_mode_shows_the_plan_and_runs_no_task(ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, {"n1": None, "n2": "rolling maintenance", "n3": None})
    (tmp_path / "tasks.yml").write_text(f"{WORK}  check_mode: false\n  tags: [always]\n")
    variables = f"rolling_maintenance_tasks={tmp_path}/tasks.yml rolling_maintenance_batch_size=2"
    hosts = {name: toy.host() for name in ("n1", "n2", "n3", "head")}
    run = ansible.playbook(play(toy), "--check", "-e", variables, hosts=hosts)
    assert (run.returncode, toy.log()) == (0, []), run
    assert run.results(task=f"{ROLE} : Show the plan")[0]["msg"] == [
        "Batch 1: n2",
        "Batch 2: n[1,3]",
        "Picked up from an earlier run: n2",
        "Left alone: head (not a node of the scheduler)",
    ]
