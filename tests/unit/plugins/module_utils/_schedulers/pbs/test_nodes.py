"""Hosts, vnodes and their queues. Bytes written here are examples, with model-labelled answers."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists

SERVER = b"Server: head01\n    server_state = Active\n    scheduling = True\n    query_other_jobs = True\n\n"


def stanza(header, attributes):
    return (header + "".join(f"\n     {line}" for line in attributes.split("; ")) + "\n\n").encode()


def queue(name, attribute="total_jobs = 0"):
    return stanza(f"Queue: {name}", f"queue_type = Execution; {attribute}; enabled = True; started = True")


def test_a_job_on_a_vnode_of_any_name_is_on_its_host(pbs):
    cluster = pbs.fault("openpbs-job-on-a-vnode")
    assert {name: job["nodes"] for name, job in cluster.jobs(nodes=["node03"]).items()} == {
        "24": ["node03", "node03_s0"]
    }
    assert "node03" in " ".join(cluster.wait(nodes=["node03"], empty=True)["waiting_for"])
    usage = cluster.run("usage", source="running", group_by=["node"])
    assert [group["node"] for group in usage["groups"]] == ["node02", "node03"]


def test_a_waiver_for_a_host_covers_its_vnodes(pbs):
    cluster = pbs.fault("openpbs-waiver-for-a-host-with-vnodes")
    assert "nodes_unavailable" in cluster.findings()
    assert "nodes_unavailable" not in cluster.findings(policy={"waivers": [{"nodes": "node02"}]})
    nodes = cluster.nodes()
    assert set(hostlists.expand(cluster.facts("nodes")["nodes"]["hostlist"])) == set(nodes)
    assert {node["host"] for node in nodes.values()} == {"node01", "node02", "node03"}


@pytest.mark.parametrize("told", ["Mom = n1.example.org", "Mom = n1.example.org,n2", "resources_available.host = N1"])
def test_a_host_is_named_as_its_own_vnode(pbs, told):
    listing = b"".join(stanza(name, f"{told}; state = free") for name in ("n1", "socket0"))
    assert [node["host"] for node in pbs.saved("openpbs", nodes_txt=listing).nodes().values()] == ["n1", "n1"]


def test_a_wait_for_a_host_asks_for_its_vnodes(pbs, tmp_path):
    own = stanza("n1", "Mom = n1; state = free; resources_available.ncpus = 0")
    (tmp_path / "own").write_bytes(own)
    (tmp_path / "all").write_bytes(own + stanza("s0", "Mom = n1; state = offline") + stanza("n2", "state = down"))
    cluster = pbs.live("openpbs")
    cluster.answer("pbsnodes -v n1", f"cat {tmp_path}/own")
    cluster.answer("pbsnodes -av", f"cat {tmp_path}/all")
    assert cluster.wait(nodes=["n1"], node_states=["idle"])["waiting_for"] == ["s0: drained"]


def test_drained_is_unknowable_where_jobs_are_hidden(pbs):
    assert "become" in pbs.fault("openpbs-drained-over-a-hidden-job").wait(nodes=["n1"], node_states=["drained"])["msg"]


def test_vnodes_that_differ_prove_no_fault(pbs):
    result = pbs.fault("openpbs-host-of-several-vnodes-saved-without").run("diag", gather_subset=["nodes"])
    assert (result["nodes"]["by_state"]["allocated"], result["nodes"]["unavailable"]) == (1, [])
    assert any("pbsnodes -av" in warning for warning in result["warnings"])


def test_a_node_that_is_being_provisioned_is_not_available(pbs):
    assert pbs.saved("openpbs", nodes_txt=stanza("n1", "state = provisioning")).nodes()["n1"]["available"] is False


def test_a_running_reservation_is_no_job(pbs):
    nodes = pbs.fault("openpbs-reserved-node").nodes()
    assert [(nodes[name]["state"], nodes[name]["cpus"]["used"]) for name in ("node01", "node03_s0")] == [
        ("reserved", 0)
    ] * 2


@pytest.mark.parametrize(
    ("attributes", "state", "used", "available"),
    [
        ("state = free; resources_assigned.ncpus = 0", "idle", 0, 4),
        ("state = free; resources_assigned.ncpus = 3", "idle", 0, 1),
        ("state = free; resources_assigned.ncpus = 3; jobs = 1.s/0", "mixed", 1, 1),
        ("state = resv-exclusive; resources_assigned.ncpus = 2; jobs = 1.s/0, 1.s/1", "mixed", 2, 0),
        ("state = offline,resv-exclusive; resources_assigned.ncpus = 4", "drained", 0, 0),
    ],
)
def test_reserved_cpus_are_neither_used_nor_free(pbs, attributes, state, used, available):
    listing = stanza("n1", f"{attributes}; resv = R1.s; resources_available.ncpus = 4")
    cluster = pbs.saved("openpbs", nodes_txt=listing, queues_txt=queue("q"))
    slots = cluster.facts("queues")["queues"]["q"]["slots"]
    assert (cluster.nodes()["n1"]["state"], slots["used"], slots["available"]) == (state, used, available)


def test_a_partition_whose_scheduler_is_off(pbs):
    cluster = pbs.fault("openpbs-partition-without-scheduler")
    assert {name: each["scheduling"] for name, each in cluster.facts()["queues"].items()} == {
        "workq": True,
        "rt2": True,
        "q2": False,
    }
    assert cluster.findings()["queues_unavailable"] == "warning"


@pytest.mark.parametrize(
    ("default", "other", "scheduling"),
    [("idle", "p1,p2", [True, True]), ("idle", "p3", [True, False]), ("down", "p2", [False, True])],
)
def test_each_queue_needs_the_scheduler_of_its_partition(pbs, default, other, scheduling):
    schedulers = stanza("Sched default", f"scheduling = True; state = {default}")
    schedulers += stanza("Sched s2", f"partition = {other}; scheduling = True; state = idle")
    cluster = pbs.saved("openpbs", sched_txt=schedulers, queues_txt=queue("q1") + queue("q2", "partition = p2"))
    assert [each["scheduling"] for each in cluster.run("queues")["queues"]] == scheduling


@pytest.mark.parametrize(("user", "count"), [("ann", None), ("root", 0)])
def test_only_an_admin_can_tell_that_a_partition_has_no_nodes(pbs, tmp_path, user, count):
    (tmp_path / "queues").write_bytes(queue("q2", "partition = p2"))
    pbs.log_in(user, "head01.example.org")
    cluster = pbs.live("openpbs")
    cluster.answer("qstat -Qf -w", f"cat {tmp_path}/queues")
    assert cluster.facts("queues")["queues"]["q2"]["node_count"] == count


@pytest.mark.parametrize(
    ("scheduler", "narrowed", "node", "count"),
    [
        ("torque", "resources_default.neednodes = big#shared", "properties = big", 1),
        ("torque", "resources_default.neednodes = n1:ppn=2+n9:ppn=2", "properties = big", 1),
        ("torque", "resources_default.neednodes = big|small", "properties = small", 1),
        ("torque", "resources_default.neednodes = known_to_moab", "properties = big", None),
        ("openpbs", "default_chunk.model = x", "resources_available.arch = linux", None),
        ("openpbs", "default_chunk.model = x", "resources_available.model = <various>", 1),
        ("openpbs", "hasnodes = True", "queue = <various>", 1),
        ("openpbs", "hasnodes = True", "ntype = PBS", None),
    ],
)
def test_a_guess_never_leaves_a_queue_without_nodes(pbs, scheduler, narrowed, node, count):
    nodes = stanza("n1", f"state = free; np = 4; resources_available.ncpus = 4; {node}")
    cluster = pbs.saved(scheduler, server_txt=SERVER, queues_txt=queue("q", narrowed), nodes_txt=nodes)
    assert cluster.facts("queues")["queues"]["q"]["node_count"] == count
    assert cluster.findings().get("queues_unavailable") == (None if count else "unknown")
