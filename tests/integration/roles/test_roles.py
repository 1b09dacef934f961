"""The roles and playbooks on recordings, under the oldest and the newest Ansible."""

import json
import sys

import pytest

from harness.direct import RECORDINGS

LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
NOWHERE = {"ansible_connection": "ssh", "ansible_ssh_common_args": "-o ProxyCommand=false"}


def member(query_host, recording, **variables):
    return {
        **LOCAL,
        "hpc_query_host": query_host,
        "facts_options": {"replay": str(RECORDINGS / recording)},
        **variables,
    }


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_three_clusters_in_one_play_are_all_reported_before_any_fails(request, core, tmp_path):
    waivers = {"waivers": [{"nodes": "n[3-5]"}], "custom": [{"name": "mine", "expression": "nodes.total == `8`"}]}
    hosts = {
        "n4": member("good", "slurm-24.11.5", health_check_policy=waivers, health_check_require_available=True),
        "good": member("good", "slurm-24.11.5"),
        "alias": member("good", "slurm-24.11.5", hpc_node_name="n1", health_check_require_available=True),
        "bad": member("bad", "slurm-22.05.8", health_check_cluster_name="bad"),
        "lost": {**NOWHERE, "hpc_query_host": "lost"},
    }
    show = {"ansible.builtin.debug": {"msg": "{{ [ansible_facts.hpc.node, health_check_result.status] }}"}}
    play = {"hosts": "all", "gather_facts": False, "roles": ["hpc.scheduler.health_check"], "post_tasks": [show]}
    run = request.getfixturevalue(core).playbook([play], "-e", f"health_check_report_dir={tmp_path}", hosts=hosts)
    last = {host: run.results(host=host)[-1] for host in hosts}
    assert [host for host, result in last.items() if result["failed"]] == ["n4", "bad", "lost"], run
    assert last["n4"]["msg"].startswith("n4 is drained: {{ 6*7 }}")
    assert last["bad"]["msg"].startswith("CRITICAL: nodes_unavailable.") and "{{ 6*7 }}" in run.stdout
    assert run.stdout.count("Ansible can't reach the query host lost") == 1, run
    assert (last["good"]["msg"], last["alias"]["msg"][0]["name"]) == ([None, "warning"], "n1")
    assert not any(result.get("changed") for result in run.results())
    assert len([result for result in run.results() if "whole" in result]) == 3

    names = {
        f"{host}.{extension}" for host in ("lab", "bad", "lost") for extension in ("xml", "json", "md", "prom", "html")
    }
    assert {path.name for path in tmp_path.glob("[!.]*")} == names
    assert "mine" in json.loads((tmp_path / "lab.json").read_text())["health"]["passed"]
    for extension in ("xml", "json", "md", "html"):
        assert "{{ 6*7 }}" in (tmp_path / f"bad.{extension}").read_text()


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_hosts_that_cannot_be_reached_are_findings_and_stop_no_other(request, core):
    live = {**member("head", "slurm-24.11.5"), "facts_options": {}}  # a replay would skip the host checks
    hosts = {
        "login": live,  # it is not the query host
        "head": live,
        "gone1": {**NOWHERE, "hpc_query_host": "head"},
        "gone2": NOWHERE,
    }
    hosts |= {name: {**NOWHERE, "hpc_query_host": "head"} for name in ("n1", "n2")}
    play = {
        "hosts": "all",
        "gather_facts": False,
        "vars": {"health_check_hosts": True, "health_check_fail_on": "never"},
        "pre_tasks": [{"ansible.builtin.ping": {}, "when": "inventory_hostname.startswith('gone')"}],
        "roles": ["hpc.scheduler.health_check"],
        "post_tasks": [{"ansible.builtin.debug": {"msg": "{{ health_check_result.findings }}"}}],
    }
    run = request.getfixturevalue(core).playbook([play], hosts=hosts)
    findings = run.results(host="head")[-1]["msg"]
    assert [row["hostlist"] for row in findings if row["check"] == "host_unreachable"] == ["n[1-2]", "gone[1-2]"], run


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_a_passing_gate_runs_one_task_for_each_host_and_compares_with_its_last_report(request, core, tmp_path):
    hosts = {name: member("head", "slurm-24.11.5") for name in ("head", "n1", "n4")}
    variables = {
        "health_check_fail_on": "never",
        "health_check_cluster_name": "big one",
        "health_check_report_dir": str(tmp_path),
        "health_check_report_formats": ["json", "markdown"],
        "health_check_baseline": str(tmp_path / "big_one.json"),
    }
    for words in ("no earlier report", "Nothing has changed"):
        run = request.getfixturevalue(core).playbook(
            "hpc.scheduler.health_check", "-e", json.dumps(variables), hosts=hosts
        )
        assert (run.returncode, len(run.results(host="n4"))) == (0, 1), run
        assert run.stdout.count(words) == 1, run
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"big_one.json", "big_one.md"}
    (given,) = [result["results"] for result in run.results() if "facts_share" in str(result.get("results"))]
    assert given[-1]["ansible_facts"]["hpc"]["node"]["reason"].startswith("{{ 6*7 }}")


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_a_plays_own_variables_may_differ_from_host_to_host(request, core):
    hosts = {name: {**LOCAL, "site": name[0]} for name in ("a", "b", "a1", "b4")}
    variables = {
        "recordings": {"a": str(RECORDINGS / "slurm-24.11.5"), "b": str(RECORDINGS / "slurm-22.05.8")},
        "facts_options": {"replay": "{{ recordings[site] }}"},
        "hpc_query_host": "{{ site }}",
        "hpc_node_name": "n{{ inventory_hostname[1:] or 2 }}",
        "health_check_fail_on": "{{ 'critical' if inventory_hostname == 'b4' else 'never' }}",
    }
    show = {"ansible.builtin.debug": {"msg": "{{ hpc.scheduler.version }} {{ hpc.node.name }}"}}
    play = {"hosts": "all", "gather_facts": False, "vars": variables, "roles": ["hpc.scheduler.health_check"]}
    run = request.getfixturevalue(core).playbook([{**play, "tasks": [show]}], hosts=hosts)
    last = {host: run.results(host=host)[-1] for host in hosts}
    assert last.pop("b4")["failed"], run
    assert [result["msg"] for result in last.values()] == ["24.11.5 n2", "22.05.8 n2", "24.11.5 n1"], run


@pytest.mark.parametrize("strategy, when", [("free", True), ("linear", "inventory_hostname != 'a'")])
def test_hosts_that_do_not_move_in_step_are_told_so(ansible, strategy, when):
    task = {"ansible.builtin.include_role": {"name": "hpc.scheduler.facts"}, "when": when}
    play = {"hosts": "all", "gather_facts": False, "strategy": strategy, "tasks": [task]}
    run = ansible.playbook([play], hosts={name: member("a", "slurm-24.11.5") for name in "ab"})
    assert run.returncode and "must run this role together" in run.results(host="b")[-1]["msg"], run


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_the_roles_can_be_turned_off_with_when(request, core):
    roles = [
        {"role": f"hpc.scheduler.{name}", "when": False} for name in ("facts", "health_check", "rolling_maintenance")
    ]
    play = {"hosts": "all", "gather_facts": False, "roles": roles, "tasks": [{"ansible.builtin.debug": {"msg": "on"}}]}
    run = request.getfixturevalue(core).playbook([play], hosts=dict.fromkeys("ab", LOCAL))
    assert (run.returncode, run.results(host="b")[-1].get("msg")) == (0, "on"), run


@pytest.mark.parametrize("core", ["ansible", "oldest_ansible"])
def test_a_healthy_gate_fits_a_screen_and_a_failed_one_states_its_cause_once(request, core):
    def gate(names, **variables):
        hosts = {name: member("n1", "slurm-24.11.5", **variables) for name in names}
        return request.getfixturevalue(core).playbook("hpc.scheduler.health_check", hosts=hosts)

    run = gate(["n1"], health_check_policy={"skip": ["nodes_unavailable", "jobs_never_runnable", "queues_unavailable"]})
    assert run.returncode == 0 and '"OK ' in run.stdout and len(run.stdout.splitlines()) <= 40, run.stdout
    run = gate(["n1", "n2", "n3"])
    assert (run.returncode, run.stdout.count("fatal:"), run.stdout.count("nodes are unavailable")) == (2, 1, 1), run


def test_check_mode_leaves_the_reports_and_a_failed_run_leaves_no_old_verdict(ansible, tmp_path):
    def status_after(*options, **policy):
        variables = {"health_check_report_dir": str(tmp_path), "health_check_policy": policy}
        ansible.playbook("hpc.scheduler.health_check", *options, hosts={"a": member("a", "slurm-24.11.5", **variables)})
        return json.loads((tmp_path / "lab.json").read_text())["health"]["status"]

    assert status_after(skip=["nodes_unavailable", "jobs_never_runnable"]) == "ok"
    assert status_after("--check") == "ok"
    assert status_after(skip=["contoller"]) == "unknown"


def test_another_host_is_asked_if_the_first_can_not_be_reached(ansible):
    options = {"facts_options": {"replay": str(RECORDINGS / "slurm-24.11.5")}}
    show = {"ansible.builtin.debug": {"msg": "{{ ansible_facts.hpc.nodes.total }}"}}
    play = {"hosts": "all", "gather_facts": False, "vars": options, "roles": ["hpc.scheduler.facts"], "tasks": [show]}
    run = ansible.playbook([play], hosts={"first": NOWHERE, "second": LOCAL})
    assert run.results(host="second")[-1]["msg"] == 8, run


def test_host_checks_can_be_turned_on_for_some_hosts(ansible):
    hosts = {"head": LOCAL, "n1": {**NOWHERE, "health_check_hosts": True}, "n2": NOWHERE}
    show = {"ansible.builtin.debug": {"msg": "{{ health_check_result.findings }}"}}
    play = {"hosts": "all", "gather_facts": False, "roles": ["hpc.scheduler.health_check"], "tasks": [show]}
    run = ansible.playbook([play], "-e", "health_check_fail_on=never", hosts=hosts)
    findings = run.results(host="head")[-1]["msg"]
    assert [row["hostlist"] for row in findings if row["check"] == "host_unreachable"] == ["n1"], run


def test_the_verdict_is_shown_when_no_report_can_be_written(ansible):
    hosts = {"a": member("a", "slurm-24.11.5", health_check_fail_on="never", health_check_report_dir="/dev/null/x")}
    run = ansible.playbook("hpc.scheduler.health_check", hosts=hosts)
    assert "nodes are unavailable" in str(run.results()[-2]["msg"])
    assert run.returncode and run.results()[-1]["msg"].startswith("The reports can't be written to /dev/null/x")


def test_a_wrong_query_host_is_not_called_a_dead_controller(ansible):
    hosts = {"head": {**LOCAL, "hpc_query_host": "head"}, "n1": {**LOCAL, "hpc_query_host": "haed"}}
    run = ansible.playbook("hpc.scheduler.health_check", hosts=hosts, env={"ANSIBLE_SSH_ARGS": "-o ProxyCommand=false"})
    last = {host: run.results(host=host)[-1] for host in hosts}
    shown = " ".join(" ".join(run.results(host="head")[-2]["msg"]).split())
    assert last["head"]["failed"] and "No scheduler found on this host" in shown, run
    assert last["n1"]["failed"] and "haed, which is not in the inventory (did you mean head?)" in shown, run
    assert "controller is unreachable" not in run.stdout


def test_a_mistyped_policy_or_subset_stops_the_play_with_the_cause(ansible):
    hosts = {name: member("a", "slurm-24.11.5", health_check_policy={"skip": ["contoller"]}) for name in "ab"}
    run = ansible.playbook("hpc.scheduler.health_check", hosts=hosts)
    assert run.returncode and "Did you mean 'controller'" in run.results()[-1]["msg"]
    run = ansible.playbook(
        "hpc.scheduler.gather", hosts={"a": member("a", "slurm-24.11.5", facts_gather_subset=["job"])}
    )
    assert run.returncode and "Did you mean 'jobs'" in run.results()[-1]["msg"]


def test_the_default_leaves_out_the_sections_that_cost_more_calls_unless_they_are_named(ansible):
    subsets = {"default": {}, "named": {"facts_gather_subset": ["all", "!usage", "limits"]}}
    hosts = {name: member(name, "slurm-24.11.5-limits", **subset) for name, subset in subsets.items()}
    show = {"ansible.builtin.debug": {"msg": "{{ ansible_facts.hpc }}"}}
    play = {"hosts": "all", "gather_facts": False, "roles": ["hpc.scheduler.facts"], "tasks": [show]}
    run = ansible.playbook([play], hosts=hosts)
    costly = ("usage", "licenses", "limits", "shares")
    read = {name: [key for key in costly if run.results(host=name)[-1]["msg"].get(key)] for name in hosts}
    assert read == {"default": [], "named": ["limits"]}


def test_cached_facts_can_be_judged_in_a_later_run(ansible, tmp_path):
    env = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": str(tmp_path)}
    hosts = {name: member("head", "slurm-24.11.5") for name in ("head", "n4")}
    assert ansible.playbook("hpc.scheduler.gather", hosts=hosts, env=env).returncode == 0
    show = {
        "ansible.builtin.debug": {
            "msg": "{{ (ansible_facts.hpc | hpc.scheduler.health).status }} {{ ansible_facts.hpc.node.reason }}"
        }
    }
    run = ansible.playbook([{"hosts": "n4", "gather_facts": False, "tasks": [show]}], hosts=hosts, env=env)
    assert run.results()[0]["msg"].startswith("critical {{ 6*7 }}")


def test_each_level_of_fail_on_against_each_status(ansible):
    policies = {
        "ok": {"skip": ["nodes_unavailable", "jobs_never_runnable"]},
        "warning": {"skip": ["nodes_unavailable"]},
        "unknown": {"skip": ["nodes_unavailable"], "custom": [{"name": "mine", "expression": "typo"}]},
        "critical": {},
    }
    hosts = {
        f"{status}-{level}": member(
            f"{status}-never", "slurm-24.11.5", health_check_policy=policy, health_check_fail_on=level
        )
        for status, policy in policies.items()
        for level in ("never", "warning", "unknown", "critical")
    }
    run = ansible.playbook("hpc.scheduler.health_check", hosts=hosts)
    assert {event["host"] for event in run.events if event["result"]["failed"]} == {
        "warning-warning",
        *(f"{status}-{level}" for status in ("unknown", "critical") for level in ("warning", "unknown", "critical")),
    }
