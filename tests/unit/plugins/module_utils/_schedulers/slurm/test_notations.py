"""Slurm's notations, in small inputs written to show one trap each."""

import json

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    sacct,
    scontrol_nodes,
    sdiag,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs, nodes, runs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Reply
from harness.direct import CAPTURES, RECORDINGS


@pytest.mark.parametrize(
    ("native", "busy", "state"),
    [
        ("IDLE*", False, "down"),
        ("MIXED-", True, "mixed"),
        ("IDLE~", False, "powered_down"),
        ("IDLE+CLOUD+POWERED_DOWN+NOT_RESPONDING", False, "down"),
        ("IDLE+CLOUD+POWERING_DOWN+NOT_RESPONDING", False, "powered_down"),
        ("IDLE+CLOUD+NOT_RESPONDING+POWERING_UP", False, "powered_down"),
        ("IDLE+BLOCKED", False, "allocated"),
        ("IDLE+BLOCKED+DRAIN", False, "drained"),
        ("ALLOCATED+CLOUD+NOT_RESPONDING+POWERING_UP", True, "allocated"),
        ("DOWN+CLOUD+POWERED_DOWN", False, "down"),
        ("IDLE+DRAIN", False, "drained"),
        ("IDLE+COMPLETING+DRAIN", False, "draining"),
        ("MIXED+DRAIN+NOT_RESPONDING", True, "down"),
        ("MAINT", False, "reserved"),
        ("MIXED+RESERVED", True, "mixed"),
        ("IDLE+FAIL", False, "down"),
        ("IDLE+SOMETHING_NEW", False, "idle"),
        ("SOMETHING_NEW", False, "unknown"),
    ],
)
def test_node_states(native, busy, state):
    assert nodes.read_status(native, busy, busy).state == state


@pytest.mark.parametrize(
    ("printed", "use", "by_type"),
    [
        (("gpu:8(S:0-1)", "gpu:(null):3(IDX:0,2-3)", "", ""), (8, 3), {}),
        (("gpu:t4:4", None, "cpu=8,gres/gpu=4", "cpu=4,gres/gpu:t4=2,gres/gpu=2"), (4, 2), {"t4": (4, 2)}),
        (("gpu:1g.5gb:7(S:0),shard:1g.5gb:14,gpumem:80G", "gpu:1g.5gb:2(IDX:0-1)", "", ""), (7, 2), {"1g.5gb": (7, 2)}),
        (("gpu:2080:2(S:0),gpu:2080:2(S:1)", None, "cpu=8", "cpu=1"), (4, None), {"2080": (4, None)}),
        (("gpu:l40:4,shard:l40:16", "gpu:l40:1(IDX:3),shard:l40:5(4/4,1/4,0/4,0/4)", "", ""), (4, 3), {"l40": (4, 3)}),
        (("gpu:t4:2,mps:200", "gpu:t4:0(IDX:N/A),mps:30(0/100,30/100)", "", ""), (2, 1), {"t4": (2, 1)}),
        (("gpu:2,shard:8", "gpu:0,shard:(null):0(0/4,0/4)", "", ""), (2, 0), {}),
        (("gpu:2,shard:8", "gpu:0,shard:3", "", ""), (2, None), {}),
        (("gpu:2,shard:8", None, "gres/gpu=2,gres/shard=8", "cpu=1,gres/shard=1"), (2, None), {}),
        (("gpu:1,mps:100", "gpu:0,mps:10", "", ""), (1, 1), {}),
        (("(null)", "gpu:0", "cpu=8", ""), (0, 0), {}),
    ],
)
def test_gpus(printed, use, by_type):
    assert nodes.read_gpus(*printed) == (use, by_type)


@pytest.mark.parametrize(
    ("printed", "meaning"),
    [
        (("PENDING", "ReqNodeNotAvail, UnavailableNodes:n[1-2,5]", False), ("queued", "ReqNodeNotAvail", True, None)),
        (("PENDING", "Priority", False), ("queued", "Priority", False, None)),
        (("PENDING", "BeginTime", True), ("held", "BeginTime", True, None)),
        (
            ("PENDING", "QOSMaxWallDurationPerJobLimit", False),
            ("queued", "QOSMaxWallDurationPerJobLimit", True, "never_runnable"),
        ),
        (("REQUEUE_HOLD", "JobHoldMaxRequeue", True), ("held", "JobHoldMaxRequeue", True, "in_error")),
        (("PENDING", "AssocMaxMemPerNode", False), ("queued", "AssocMaxMemPerNode", True, "never_runnable")),
        (("PENDING", "QOSMaxNodePerUserLimit", False), ("queued", "QOSMaxNodePerUserLimit", True, None)),
        (("PENDING", "PartitionTimeLimit", False, True), ("queued", "PartitionTimeLimit", True, None)),
        (("RESV_DEL_HOLD", "Reservation d was deleted", True), ("held", "ReservationDeleted", True, "never_runnable")),
        (
            ("REQUEUE_HOLD", "launch failure limit exceeded requeued held", True),
            ("held", "launch failure limit exceeded requeued held", True, "launch_failed"),
        ),
        (
            ("PENDING", "Nodes required for job are DOWN, DRAINED or reserved", False),
            ("queued", "Nodes required for job are DOWN or DRAINED or reserved", False, None),
        ),
        (("CONFIGURING", "None", False), ("transit", None, False, None)),
        (("STAGE_OUT", "None", False), ("exiting", None, False, None)),
        (("REVOKED", "None", False), ("crossrun", None, False, None)),
        (("SOMETHING_NEW", "None", False), ("unknown", None, False, None)),
    ],
)
def test_job_states(printed, meaning):
    assert jobs.meaning(*printed)[:4] == meaning


@pytest.mark.parametrize("version", ["20.11.4", "26.05.5"])
def test_nodes_read_the_same_on_one_line_and_on_many(version):
    def read(name):
        found = map(nodes.node_of, scontrol_nodes.read_nodes((CAPTURES / "slurm" / version / name).read_text(), name))
        return [(n.name, n.state, n.reason, n.reason_at, n.boot_at, n.gpus, n.native["Comment"]) for n in found]

    assert read("scontrol_node_o.txt") == read("scontrol_node.txt")
    assert [row[2] for row in read("scontrol_node_o.txt")][-1] == "power\nsupply"
    assert [row[-1] for row in read("scontrol_node_o.txt")] == [None, None, "rack 1|a=b", None, None]


def test_a_comment_makes_no_node_and_no_reason():
    output = (RECORDINGS / "slurm-24.11.5/nodes.txt").read_text(errors="replace")
    forged = output.replace("\n\n", "\n   Comment=x Reason=y State=DOWN\n\nNodeName=fake State=IDLE\n\n", 1)
    assert [node[:12] for node in scontrol_nodes.read_nodes(forged, "")] == [
        node[:12] for node in scontrol_nodes.read_nodes(output, "")
    ]


def test_sdiag_numbers_may_be_bare_or_objects():
    for printed in (1700000000, {"set": True, "infinite": False, "number": 1700000000}):
        document = json.dumps({"statistics": {"server_thread_count": 3, "req_time": printed}})
        assert sdiag.from_json(document, "")["req_time"] == 1700000000


def test_sdiag_text_and_json_agree():
    text, document = ((RECORDINGS / "slurm-24.11.5" / name).read_text() for name in ("sdiag.txt", "sdiag.json"))
    printed, exact = sdiag.merged([sdiag.from_text(text, "")]), sdiag.merged([sdiag.from_json(document, "")])
    for name in ("schedule_exit", "bf_exit", "schedule_cycle_max", "bf_queue_len", "req_time_start", "bf_active"):
        assert printed[name] == exact[name] is not None


def test_accounting_survives_users_text_and_jobs_that_never_started():
    rows = [
        "header#" * 13,
        "1#ann#in|out\nx##batch#CANCELLED by 1001#None#1700000050#0#00:00:00###None assigned#",
        "2#ann#a##batch#FAILED#1700000000#1700000100#100#1-00:00:01##cpu=4,billing=9#n[1-2]#",
        "2.batch##a###FAILED#1700000000#1700000100#100#1-00:00:01#2048K#cpu=4#n1#",
        "3#ann#a##batch#FAILED#1700000000#1700000100#soon#00:00:00###n1#",
    ]
    released = "JobID,User,Account,WCKey,Partition,State,Start,End,ElapsedRaw,TotalCPU,MaxVMSize,AllocTRES,NodeList"
    reply = Reply("accounting.txt", sacct.command(released.split(","), "#"), "sacct")
    reply.chunks = iter(["\n".join([*rows, ""]).encode()])
    skipped = []
    never, failed = map(runs.run_of, sacct.read_runs(reply, skipped.append))
    assert (never.account, never.nodes, never.started_at, never.failed) == ("in|out\nx", [], None, False)
    assert (failed.scaled["billing"], failed.raw["cpu"], failed.raw["maxvmem"], failed.failed) == (
        900,
        86401,
        2 << 20,
        True,
    )
    assert skipped == ["line 6 of sacct"]
