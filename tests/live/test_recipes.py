"""Each command of the page Recipes runs as it stands, over real SSH, and prints what the page shows."""

import os
import re
import shutil

import pytest
import yaml

from harness import toolchain
from lab.sandbox import CHECKOUT
from lab.slurm import SlurmLab

EXAMPLES = CHECKOUT / "examples"
RECIPES = dict(re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", (CHECKOUT / "docs/recipes.md").read_text()))
OF_THEIR_OWN = (
    "A nightly check that speaks only of changes",
    "A gate in CI",
    "AWX and execution environments",
    "Feed Prometheus",
    "From shell idioms",
)

pytestmark = pytest.mark.xdist_group("recipes")


@pytest.fixture(scope="module")
def lab():
    with SlurmLab("trixie", extra_config=["AccountingStorageEnforce=limits,qos"]) as lab:
        lab.add_host("login")
        lab.run("sacctmgr", "-i", "add", "qos", "few", "MaxTRESPerUser=cpu=3")
        lab.run("sacctmgr", "-i", "modify", "user", "alice", "set", "qos+=few")
        trial = ("sbatch", "--test-only", "-q", "few", "--wrap=true")
        lab.wait_for(lambda: lab.attempt(*trial, user="alice").returncode == 0, "slurmctld to learn the QOS")
        for name in ("first", "second"):
            lab.submit(name, "-q", "few", "-c2", "-t30")
        lab.wait_for_job("second", "PENDING/QOSMaxCpuPerUserLimit")
        lab.submit("solver", "-wn4", command="kill -SEGV $$")
        lab.wait_for(lambda: "FAILED" in lab.run("sacct", "-aX"), "the job's death")
        lab.run("scontrol", "update", "nodename=n3", "state=drain", "reason=bad DIMM")
        yield lab


def blocks(title, kind):
    return re.findall(rf"(?s)```{kind}\n(.*?)```", RECIPES[title])


@pytest.fixture
def follow(ansible, lab, tmp_path):
    """Types a recipe's commands in a copy of the examples, and returns the run."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)

    def follow(title, *, tools=(), first="true"):
        env = {
            "PATH": os.pathsep.join(map(str, [ansible.bin_directory, *tools, os.environ["PATH"]])),
            "ANSIBLE_SSH_ARGS": f"-F {lab.ssh_config}",
            "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
            "ANSIBLE_REMOTE_TEMP": "/var/tmp",
            "ANSIBLE_NOCOLOR": "1",
        }
        script = "\n".join([f"cd {tmp_path}", first, *blocks(title, "sh")]).replace(
            "ids=4", f"ids={lab.jobs['solver']}"
        )
        return ansible.command("/bin/sh", "-ec", script.replace("ids=3 w", f"ids={lab.jobs['second']} w"), env=env)

    return follow


def assert_prints_what_is_shown(title, run):
    """Figures, times and folders may differ, and so may the places where lines break."""
    parts = [part for text in blocks(title, "text") for part in re.split(r"(?m)^ *\.\.\.\n", text) if part]
    assert parts, str(run)
    printed, position = " ".join(re.sub(r"\x1b\[[\d;]*m", "", run.stdout).split()), 0
    for part in parts:
        pattern = re.sub(r"/home/alice\S*", r"\\S+", re.sub(r"\d+", r"\\d+", re.escape(" ".join(part.split()))))
        found = re.compile(pattern).search(printed, position)
        assert found, f"{part}\nis not in\n{run}"
        position = found.end()


@pytest.mark.parametrize("title", [title for title in RECIPES if title not in OF_THEIR_OWN])
def test_a_recipe(follow, title):
    run = follow(title)
    assert run.returncode == 0, run
    assert_prints_what_is_shown(title, run)


def test_the_nightly_check_is_silent_until_something_changes(follow, lab):
    title = OF_THEIR_OWN[0]
    follow(title)
    assert follow(title).stdout == ""
    lab.run("scontrol", "update", "nodename=n[5-6]", "state=down", "reason=PDU 2 tripped")
    run = follow(title)
    lab.run("scontrol", "update", "nodename=n[5-6]", "state=resume")
    lab.wait_for(lambda: {lab.node_states()[name] for name in ("n5", "n6")} == {"idle"}, "the nodes to return")
    assert_prints_what_is_shown(title, run)


def test_a_death_is_explained_within_15_lines(follow):
    assert len(follow("My job died").stdout.splitlines()) <= 15


def test_the_timers_command_writes_the_textfile(follow, lab, tmp_path):
    command = (EXAMPLES / "hpc-health.service").read_text().partition("ExecStart=")[2].strip()
    command = command.replace("localhost, -c local /etc/ansible/", "head, ")
    run = follow("Feed Prometheus", first=f"{command} -e health_check_report_dir={tmp_path}")
    assert 'node="n3",state="drained",reason="bad DIMM"}' in (tmp_path / "lab.prom").read_text(), run


def test_the_gate_writes_its_reports_and_both_ci_jobs_run_its_command(follow, tmp_path):
    title = OF_THEIR_OWN[1]
    run = follow(title)
    assert run.returncode == 0, run
    assert "n3 (bad DIMM)" in run.stdout
    assert {"lab.xml", "lab.md"} <= {file.name for file in (tmp_path / "reports").iterdir()}
    gitlab, github = (yaml.safe_load((EXAMPLES / f"ci/{name}.yml").read_text()) for name in ("gitlab", "github"))
    commands = [gitlab["health"]["script"][0], github["jobs"]["health"]["steps"][1]["run"]]
    assert commands == [blocks(title, "sh")[0].strip()] * 2


def test_awx_gets_the_verdict_and_the_builder_gets_the_collection(follow, tmp_path):
    title = OF_THEIR_OWN[2]
    try:
        tools = toolchain.publishing_tools()
    except toolchain.Unavailable as reason:
        pytest.skip(str(reason))
    run = follow(title, tools=[tools], first=f"cd awx; ansible-galaxy collection build {CHECKOUT} >/dev/null")
    assert run.returncode == 0, run
    assert list((tmp_path / "awx/context/_build").glob("hpc-scheduler-*.tar.gz"))
    events = "".join(file.read_text() for file in tmp_path.glob("awx/artifacts/*/job_events/*.json"))
    assert '"artifact_data": {"cluster_status": "warning"}' in events
