"""The gate's drains and resumes, on a stand-in scheduler. Molecule runs them on real ones."""

import yaml

from harness.direct import CAPTURES
from harness.toy_torque import ToyTorque
from lab.sandbox import CHECKOUT

WRONG = {"expect": {"mounts": ["/no/such/mount"]}}
NODE_STATE = "hpc.scheduler.node_state"
OWN = "health_check: host_mounts"


def test_a_wrong_policy_takes_out_only_its_share_until_it_is_corrected(ansible, oldest_ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, {"n1": "bad dimm", **dict.fromkeys(["n2", "n3", "n4", "n5"])})

    def gate(core, *options, **variables):
        hosts = {"head": toy.host()}  # the first host does not ask for drains itself, and nor does n2
        hosts |= {name: toy.host(health_check_drain=name != "n2", **variables) for name in ("n2", "n3", "n4")}
        options = ("-e", "health_check_fail_on=never health_check_drain_max_percent=25", *options)
        run = core.playbook("hpc.scheduler.health_check", *options, hosts=hosts)
        assert run.returncode == 0, run
        return run

    run = gate(oldest_ansible, health_check_policy=WRONG)
    assert "Drained n3." in run.stdout and "Not drained: n4. The gate may hold 1 node of 4" in run.stdout, run
    assert toy.drains() == {"n1": "bad dimm", "n3": OWN}
    (given,) = run.results(task="hpc.scheduler.facts : Give each host the facts, with its own node")
    nodes = {each["facts_host"]: each["ansible_facts"]["hpc"]["node"] for each in given["results"]}
    assert nodes["n3"]["reason"] == OWN
    assert "Would resume n3." in gate(ansible, "--check").stdout
    assert toy.log() == ["drain n3"]


def test_a_refused_drain_fails_the_gate_after_its_verdict(ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, dict.fromkeys(["n1", "n2", "n3", "n4"]))
    refusal = f"[ $1 = -x ] || {{ cat '{CAPTURES}/torque/6.1.3/actions/offline_user.txt.stderr' >&2; exit; }}\nexec"
    (toy.folder / "pbsnodes").write_text((toy.folder / "pbsnodes").read_text().replace("exec", refusal, 1))
    host = toy.host(hpc_query_host="n1", health_check_drain=True, health_check_policy=WRONG)
    run = ansible.playbook("hpc.scheduler.health_check", "-e", "health_check_fail_on=never", hosts={"n1": host})
    assert "/no/such/mount is not mounted" in str(run.results()[-2]["msg"]), run
    assert run.returncode and run.results()[-1]["msg"].startswith("Could not drain n1")


def test_the_gate_hands_its_backend_to_node_state_which_refuses_one_that_only_reads():
    (block, *_rest) = yaml.safe_load((CHECKOUT / "roles/health_check/tasks/drain.yml").read_text())
    backends = [task[NODE_STATE].get("backend") for task in block["block"] if NODE_STATE in task]
    assert backends == ["{{ facts_options.backend | default(omit) }}"] * 2
