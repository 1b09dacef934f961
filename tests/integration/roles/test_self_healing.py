"""The gate's drains and resumes, on a stand-in scheduler. Molecule runs them on real ones."""

import json

from harness.direct import CAPTURES, RECORDINGS
from harness.toy_torque import ToyTorque

WRONG = {"expect": {"mounts": ["/no/such/mount"]}}
OWN = "health_check: host_mounts"


def test_a_wrong_policy_takes_out_only_its_share_and_no_policy_resumes_nothing(ansible, oldest_ansible, tmp_path):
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
    nodes = {each["facts_share"]["host"]: each["ansible_facts"]["hpc"]["node"] for each in given["results"]}
    assert nodes["n3"]["reason"] == OWN
    assert "Not resumed: n3. The check that drained" in " ".join(gate(ansible).stdout.split())
    assert "Would resume n3." in gate(ansible, "--check", health_check_policy={"expect": {"mounts": ["/proc"]}}).stdout
    assert toy.log() == ["drain n3"]


def test_a_refused_drain_fails_the_gate_after_its_verdict(ansible, tmp_path):
    toy = ToyTorque(tmp_path / "toy", CAPTURES, dict.fromkeys(["n1", "n2", "n3", "n4"]))
    refusal = f"[ $1 = -x ] || {{ cat '{CAPTURES}/torque/6.1.3/actions/offline_user.txt.stderr' >&2; exit; }}\nexec"
    (toy.folder / "pbsnodes").write_text((toy.folder / "pbsnodes").read_text().replace("exec", refusal, 1))
    host = toy.host(hpc_query_host="n1", health_check_drain=True, health_check_policy=WRONG)
    run = ansible.playbook("hpc.scheduler.health_check", "-e", "health_check_fail_on=never", hosts={"n1": host})
    assert "/no/such/mount is not mounted" in str(run.results()[-2]["msg"]), run
    assert run.returncode and run.results()[-1]["msg"].startswith("Could not drain n1")


def test_with_a_recording_no_host_is_looked_at_and_no_job_is_submitted(ansible, tmp_path):
    (tmp_path / "qstat").write_text(f"#!/bin/sh\ntouch {tmp_path}/called\n")
    (tmp_path / "qstat").chmod(0o755)
    variables = {
        "facts_options": {"replay": str(RECORDINGS / "torque-6.1.3"), "bin_path": [str(tmp_path)]},
        **dict.fromkeys(["health_check_canary", "health_check_hosts", "health_check_drain"], True),
        "health_check_fail_on": "never",
    }
    run = ansible.playbook("hpc.scheduler.health_check", "-e", json.dumps(variables))
    assert run.returncode == 0 and "With `replay`, the host checks" in run.stdout, run
    assert not (tmp_path / "called").exists()
