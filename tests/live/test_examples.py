"""Every example of the plugins and of the manual runs, on the lab's Slurm clusters."""

import importlib
import json
import re
import shlex
import shutil

import pytest
import yaml

from lab.sandbox import CHECKOUT
from lab.slurm import SlurmLab

NAMES = ("facts", "usage", "checks", "reports", "why", "inventory")
PAGES = [CHECKOUT / "README.md", *(CHECKOUT / f"docs/{name}.md" for name in NAMES)]
SNIPPETS = [yaml.safe_load(text) for page in PAGES for text in re.findall(r"(?s)```yaml\n(.*?)```", page.read_text())]

pytestmark = pytest.mark.parametrize("suite", ["trixie"], indirect=True)


def examples(kind):
    for file in sorted((CHECKOUT / "plugins" / kind).glob("[!_]*.py")):
        plugin = importlib.import_module(f"ansible_collections.hpc.scheduler.plugins.{kind}.{file.stem}")
        yield yaml.safe_load(plugin.EXAMPLES)


def submits_jobs(tasks):
    return any("hpc.scheduler.canary_job" in task for task in tasks)


def drains_nodes(tasks):
    return any("hpc.scheduler.node_state" in task for task in tasks)


@pytest.fixture(scope="module")
def acting_slurm(suite):
    with SlurmLab(suite, accounting=False) as lab:
        yield lab


@pytest.mark.xdist_group("acting-examples")
def test_those_that_act_on_a_lab_of_their_own(ansible, acting_slurm):
    (tasks,) = filter(submits_jobs, examples("modules"))
    (drains,) = filter(drains_nodes, examples("modules"))
    host = {**acting_slurm.ssh_vars(), "ansible_become_method": "su"}
    results = ansible.tasks(tasks, on=host)
    assert [[job["outcome"] for job in result["jobs"]] for result in results] == [["success"] * n for n in (1, 4, 2)]
    results = ansible.tasks(drains, on=host)
    assert [result.get("changed_nodes") for result in results] == [["n1", "n2"], None, ["n1", "n2"], ["n1", "n2"]]


@pytest.mark.xdist_group("acting-examples")
def test_the_recipe_to_patch_all_nodes(ansible, acting_slurm, tmp_path):
    blocks = re.findall(r"(?s)```\w+\n(.*?)```", (CHECKOUT / "docs/maintenance.md").read_text())
    command, output, drains = blocks
    shutil.copytree(CHECKOUT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "host_vars").mkdir()
    for host in ("head", "n1", "n2", "n3", "n4"):  # Ansible refuses to reboot through the local connection
        (tmp_path / f"host_vars/{host}.json").write_text(json.dumps(acting_slurm.local_vars(host=host)))
    acting_slurm.run("sh", "-c", "rm -rf /etc/apt/sources.list*")  # the lab reaches no mirror
    acting_slurm.run("scontrol", "update", "nodename=n2", "state=drain", "reason=bad dimm")
    for node, seconds in (("n1", 45), ("n3", 10)):
        watch_the_reason = f"for second in $(seq {seconds}); do sinfo -hn {node} -o %E >> /var/tmp/seen; sleep 1; done"
        acting_slurm.submit(node, "-w", node, "-p", "long", "-t", "2", command=watch_the_reason)
        acting_slurm.wait_for_job(node, "RUNNING")
    in_turn = {"ANSIBLE_FORKS": "1"}  # the lab's hosts share their files, and so apt's lock
    state = f"-erolling_maintenance_state_dir={tmp_path}"
    run = ansible.command(*shlex.split(command.replace("\\\n", "")), state, env=in_turn, cwd=tmp_path)
    drained = acting_slurm.run("sinfo", "-hR", "-o", "%N %E")
    acting_slurm.run("scontrol", "update", "nodename=n2", "state=resume")
    assert run.returncode == 0 and output in run.stdout, run
    assert drained == "n2 bad dimm\n"
    assert [acting_slurm.job_states(node) for node in ("n1", "n3")] == [["COMPLETED/None"]] * 2
    assert "rolling maintenance [january-patches run " in acting_slurm.run("cat", "/var/tmp/seen")
    assert {event["host"] for event in run.events if event["task"].endswith("Upgrade the packages")} == {
        "n1",
        "n3",
        "n4",
    }
    results = ansible.tasks(yaml.safe_load(drains), on=acting_slurm)
    assert [result["changed_nodes"] for result in results] == [["n3", "n4"]] * 2


def test_tasks_and_plays(ansible, mixed_slurm):
    filters = [
        yaml.safe_load(yaml.safe_load(file.read_text())["EXAMPLES"]) for file in CHECKOUT.glob("plugins/filter/*.yml")
    ]
    lists = [
        *([{"hpc.scheduler.hpc_facts": {}}], *filters),
        *(tasks for tasks in examples("modules") if not submits_jobs(tasks) and not drains_nodes(tasks)),
        *(s for s in SNIPPETS if isinstance(s, list)),
    ]
    tasks = [item for items in lists for item in items if "hosts" not in item]
    plays = [item for items in lists for item in items if "hosts" in item]
    plays = [play for play in plays if "hpc.scheduler.health_check" not in play["roles"]]  # the README's is run below
    (policy,) = (snippet for snippet in SNIPPETS if "health_check_policy" in snippet)
    gate = {"hosts": "all", "gather_facts": False, "vars": policy, "roles": ["hpc.scheduler.health_check"]}
    run = ansible.playbook(
        [{"hosts": "all", "gather_facts": False, "tasks": tasks}, *plays, gate], hosts={"head": mixed_slurm}
    )
    assert run.returncode == 0, run
    assert {task["name"] for task in tasks[1:]} <= {event["task"] for event in run.events}
    assert "VARIABLE IS NOT DEFINED" not in run.stdout and "undefined" not in run.stdout + run.stderr


def test_inventories(ansible, mixed_slurm, tmp_path):
    sources = [*examples("inventory"), *(snippet for snippet in SNIPPETS if "plugin" in snippet)]
    for index, source in enumerate(sources):
        (tmp_path / f"{index}.yml").write_text(json.dumps({**source, "strict": True}))
    run = ansible.command("ansible-inventory", "-i", str(tmp_path), "--list", env=mixed_slurm.host_environment())
    assert {"in_service", "daemon_24_11_5", "big_memory"} <= set(json.loads(run.stdout))


def test_the_commands_of_the_readme(ansible, mixed_slurm, tmp_path):
    readme = PAGES[0].read_text()
    question, play = map(shlex.split, re.findall(r"(?m)^ansible(?: head|-playbook) .*", readme))
    env = {"ANSIBLE_TRANSPORT": "local", "ANSIBLE_PYTHON_INTERPRETER": str(mixed_slurm.interpreter())}
    run = ansible.command(*question, env=env)
    assert run.returncode == 0 and run.results()[0]["verdict"][0].startswith("CRITICAL"), run
    (tmp_path / "check.yml").write_text(re.search(r"(?s)```yaml\n(- name.*?)```", readme)[1])
    run = ansible.command(*play, env=env, cwd=tmp_path)
    assert run.returncode == 2 and "CRITICAL" in (tmp_path / "reports/lab.md").read_text(), run
