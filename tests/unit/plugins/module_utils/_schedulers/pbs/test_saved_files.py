"""Folders filled by hand, and the ways in which other tools misread PBS. Bytes written here are not captures."""

import json
import random
import re
import tracemalloc

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, ParseError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import JOB_STATES

FILES = [
    ("torque", "jobs_xml", "qstat_x_t.xml", "jobs"),
    ("torque", "jobs_txt", "qstat_f.txt", "jobs"),
    ("torque", "nodes_xml", "pbsnodes_x.xml", "nodes"),
    ("torque", "nodes_txt", "pbsnodes_a.txt", "nodes"),
    ("torque", "queues_txt", "qstat_Qf.txt", "queues"),
    ("openpbs", "jobs_txt", "qstat_f_w_t.txt", "jobs"),
    ("openpbs", "nodes_txt", "pbsnodes_av.txt", "nodes"),
    ("openpbs", "queues_txt", "qstat_Qf.txt", "queues"),
]
EACH_FILE = pytest.mark.parametrize(("scheduler", "name", "capture", "task"), FILES)


@pytest.mark.parametrize(("scheduler", "wide"), [("torque", "1"), ("openpbs", "w")])
def test_wrapped_lines_read_like_wide_ones(pbs, scheduler, wide):
    wrapped = pbs.saved(scheduler, server_txt="qstat_Bf.txt", queues_txt="qstat_Qf.txt")
    plain = pbs.saved(scheduler, server_txt=f"qstat_Bf_{wide}.txt", queues_txt=f"qstat_Qf_{wide}.txt")
    assert wrapped.run("queues") == plain.run("queues")
    assert wrapped.facts()["diag"]["state_count"] == plain.facts()["diag"]["state_count"]


def test_torque_nodes_read_alike_as_text_and_xml(pbs):
    assert (
        pbs.saved("torque", nodes_txt="pbsnodes_a.txt").nodes()
        == pbs.saved("torque", nodes_xml="pbsnodes_x.xml").nodes()
    )


@pytest.mark.parametrize(
    ("scheduler", "text", "safe"),
    [
        ("torque", "awkward/qstat_f_t.txt", {"jobs_xml": "awkward/qstat_x_t.xml"}),
        ("torque", "awkward/qstat_f_1_t.txt", {"jobs_xml": "awkward/qstat_x_t.xml"}),
        ("openpbs", "awkward/qstat_f_t.txt", {"jobs_txt": "awkward/qstat_f_w_t.txt"}),
    ],
)
def test_a_job_spelt_by_a_variable_is_no_job(pbs, scheduler, text, safe):
    options = {"states": JOB_STATES, "fields": ["id", "name", "state", "queues", "nodes", "slots", "outcome"]}
    assert pbs.saved(scheduler, jobs_txt=text).run("jobs", **options) == pbs.saved(scheduler, **safe).run(
        "jobs", **options
    )


def test_a_forgery_with_every_attribute_is_betrayed_by_its_wrapping(pbs):
    forged = (
        "X=\n    etime = 1\n\nJob Id: 7.s\n    Job_Name = f\n    Job_Owner = eve@login\n    job_state = R\n"
        "    queue = workq\n    server = head01\n    ctime = Mon Mar  4 10:00:00 2024\n    comment = secret"
    )
    wrapped = "\n\t".join(forged[start : start + 71] for start in range(0, len(forged), 71))
    real = "Job Id: 6.s\n    Job_Owner = eve@login\n    job_state = H\n    ctime = Mon Mar  4 10:00:00 2024\n"
    listing = f"{real}    Variable_List = A=1,\n\t{wrapped},PBS_O_QUEUE=workq\n    project = p\n\n"
    jobs = pbs.saved("openpbs", jobs_txt=listing.encode()).jobs()
    assert list(jobs) == ["6"]
    assert "secret" not in json.dumps(jobs)


def test_an_openpbs_parent_without_subjobs_counts_its_tasks(pbs):
    counts = [
        pbs.saved("openpbs", jobs_txt=name).facts()["jobs"]["counts"] for name in ("qstat_f.txt", "qstat_f_w_t.txt")
    ]
    assert counts[0] == counts[1]


def test_the_tasks_of_a_started_torque_array_are_unknown_without_t(pbs):
    result = pbs.saved("torque", jobs_txt="qstat_f.txt").run("jobs", states=JOB_STATES)
    assert [result["counts"][key] for key in ("total", "unknown", "queued", "held", "transit")] == [49, 8, 9, 7, 1]
    assert any("-t" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("scheduler", "server", "name", "jobs"),
    [
        ("torque", "qstat_Bf_1.txt", "jobs_xml", "qstat_x_t.xml"),
        ("openpbs", "qstat_Bf_w.txt", "jobs_txt", "qstat_f_w_t.txt"),
    ],
)
def test_the_servers_counts_show_whether_a_saved_listing_is_whole(pbs, scheduler, server, name, jobs):
    hiding = "as-user-no-query-other-jobs"
    views = [pbs.saved(scheduler, server_txt=f"{hiding}/{server}", **{name: f"{by}/{jobs}"}) for by in (hiding, ".")]
    assert [view.facts()["scheduler"]["partial_view"] for view in views] == [True, False]
    assert pbs.saved(scheduler, server_txt=server, **{name: b""}).facts()["errors"]["jobs"]["kind"] == "parse"


@EACH_FILE
def test_a_pasted_session_reads_the_same(pbs, scheduler, name, capture, task):
    data = pbs.path(scheduler, capture).read_bytes()
    pasted = b"\xef\xbb\xbfWelcome\n\n[root@head ~]# command\n" + data.expandtabs() + b"[root@head ~]# "
    expected = pbs.saved(scheduler, **{name: data}).run(task)
    assert pbs.saved(scheduler, **{name: pasted.replace(b"\n", b"\r\n")}).run(task) == expected
    assert pbs.saved(scheduler, **{name: data.rstrip()}).run(task) == expected


@EACH_FILE
@pytest.mark.parametrize("share", [0.3, 0.5, 0.8])
def test_a_file_that_is_cut_off_is_an_error(pbs, scheduler, name, capture, task, share):
    data = pbs.path(scheduler, capture).read_bytes()
    cut = data.index(b"state", int(len(data) * share)) + 3
    with pytest.raises(ParseError, match=r"cut.off"):
        pbs.saved(scheduler, **{name: data[:cut]}).run(task)


@EACH_FILE
def test_an_error_message_is_no_empty_cluster(pbs, scheduler, name, capture, task):
    with pytest.raises(ParseError, match="Connection refused"):
        pbs.saved(scheduler, **{name: b"Connection refused\nqstat: cannot connect to server\n"}).run(task)


@EACH_FILE
def test_damage_gives_a_result_or_a_message(pbs, scheduler, name, capture, task):
    data, dice = pbs.path(scheduler, capture).read_bytes(), random.Random(capture)
    junk = [b"", b"\n", b"\n\n", b"[", b"]", b"<", b"\xff", b"-", b"9" * 5000, b" = ", b"*", b"%", b"\0"]
    outcomes = []
    for _round in range(12):
        pieces = re.split(rb"(\W)", data)
        for _change in range(dice.choice([1, 5, 40])):
            pieces[dice.randrange(len(pieces))] = dice.choice(junk)
        try:
            outcomes.append(pbs.saved(scheduler, **{name: b"".join(pieces)}).run(task)[task])
        except HpcError as error:
            outcomes.append(str(error))
    assert all(outcomes)


def test_exported_functions_and_escaped_commas_stay_in_their_variable(pbs):
    listing = (
        b"Job Id: 5.s\n    job_state = Q\n    Variable_List = BASH_FUNC_f%%=() {  date;\n pwd\n},"
        b"PBS_O_WORKDIR=/w/a\\\\,b,X=1\n    queue = short\n"
    )
    jobs = pbs.saved("openpbs", jobs_txt=listing).jobs()
    assert [(job["id"], job["queues"]) for job in jobs.values()] == [("5.s", ["short"])]
    assert "pwd" not in json.dumps(jobs)


@pytest.mark.parametrize(
    ("scheduler", "state", "status", "start"),
    [("torque", "C", "exit_status", "start_time"), ("openpbs", "F", "Exit_status", "stime")],
)
def test_both_spellings_give_the_same_facts(pbs, scheduler, state, status, start):
    listing = f"Job Id: 5.s\n    job_state = {state}\n    {status} = 3\n    {start} = Mon Mar  4 10:00:00 2024\n"
    job = pbs.saved(scheduler, jobs_txt=listing.encode()).jobs(states=["completed"])["5"]
    assert (job["exit_status"], job["started_at"], job["outcome"]) == (3, 1709546400, "failed")


@pytest.mark.parametrize(
    ("scheduler", "letter", "state"),
    [
        ("torque", "X", "crossrun"),
        ("openpbs", "X", "completed"),
        ("torque", "U", "unknown"),
        ("openpbs", "U", "suspended"),
    ],
)
def test_letters_differ_by_family(pbs, scheduler, letter, state):
    listing = f"Job Id: 5.s\n    job_state = {letter}\n".encode()
    assert pbs.saved(scheduler, jobs_txt=listing).facts()["jobs"]["counts"][state] == 1


@pytest.mark.parametrize(
    ("listing", "total"),
    [
        (b"", 0),
        (b"<Data/>", 0),
        (
            b"<Data><Job>1.s<job_state>R</job_state></Job></Data>\n<Data><Job>2.s<job_state>Q</job_state></Job></Data>",
            2,
        ),
    ],
)
def test_xml_of_older_releases(pbs, listing, total):
    assert pbs.saved("torque", jobs_xml=listing).facts()["jobs"]["counts"]["total"] == total


@pytest.mark.parametrize("exec_host", ["n1/0-2,7+n2/4", "n1/0+n1/1+n1/2+n1/7+n2/4"])
def test_cores_as_ranges_or_one_by_one(pbs, exec_host):
    job = pbs.saved(
        "torque", jobs_txt=f"Job Id: 5.s\n    job_state = R\n    exec_host = {exec_host}\n".encode()
    ).jobs()["5"]
    assert (job["slots"], job["nodes"]) == (5, ["n1", "n2"])


@pytest.mark.parametrize("jobs", ["0-3/21.s,6/22.s", "0/21.s, 1/21.s, 2/21.s, 3/21.s, 6/22.s"])
def test_a_nodes_jobs_as_ranges_or_one_by_one(pbs, jobs):
    node = pbs.saved("torque", nodes_txt=f"n1\n     state = free\n     np = 8\n     jobs = {jobs}\n".encode()).nodes()[
        "n1"
    ]
    assert (node["job_count"], node["cpus"]["used"]) == (2, 5)


def test_repeated_limits_are_all_kept(pbs):
    [queue] = pbs.saved("openpbs", queues_txt="qstat_Qf_w.txt").run("queues", names=["long"])["queues"]
    assert queue["native"]["max_run"] == ["[u:PBS_GENERIC=10]", "[u:bob=5]"]


@pytest.mark.parametrize(
    ("scheduler", "lines", "state"),
    [
        ("torque", "state = down\n     power_state = Hibernate", "powered_down"),
        ("torque", "state = down,offline", "down"),
        ("torque", "state = offline,job-exclusive\n     jobs = 0/1.s", "draining"),
        ("openpbs", "state = sleep", "powered_down"),
        ("openpbs", "state = Stale", "down"),
        ("openpbs", "state = resv-exclusive", "reserved"),
        ("openpbs", "state = <various>", "mixed"),
    ],
)
def test_node_states_without_a_capture(pbs, scheduler, lines, state):
    assert pbs.saved(scheduler, nodes_txt=f"n1\n     {lines}\n".encode()).nodes()["n1"]["state"] == state


@pytest.mark.parametrize(
    ("scheduler", "queue", "node", "others"),
    [
        ("torque", "resources_default.neednodes = big", "properties = ib,big", ["all", "own"]),
        ("openpbs", "default_chunk.Qlist = big", "resources_available.Qlist = ib,big", ["all", "own"]),
        ("openpbs", "hasnodes = True", "queue = own", ["own"]),
        ("openpbs", "partition = p1", "partition = p1", ["own"]),
    ],
)
def test_a_queue_may_have_nodes_of_its_own(pbs, scheduler, queue, node, others):
    queues = f"Queue: all\n    queue_type = Execution\n\nQueue: own\n    queue_type = Execution\n    {queue}\n\n"
    nodes = f"n1\n     state = free\n\nn2\n     state = free\n     {node}\n\n"
    found = pbs.saved(scheduler, queues_txt=queues.encode(), nodes_txt=nodes.encode()).nodes()
    assert (found["n1"]["queues"], found["n2"]["queues"]) == (["all"], others)


@pytest.mark.parametrize(
    ("scheduler", "name", "capture"),
    [("torque", "jobs_xml", "qstat_x_t.xml"), ("openpbs", "jobs_txt", "qstat_f_w_t.txt")],
)
def test_a_long_listing_streams(pbs, scheduler, name, capture):
    data = pbs.path(scheduler, capture).read_bytes()
    one, many = pbs.saved(scheduler, **{name: data}), pbs.saved(scheduler, **{name: data * 150})
    total = one.facts("jobs")["jobs"]["counts"]["total"]
    tracemalloc.start()
    try:
        assert many.facts("jobs")["jobs"]["counts"]["total"] == 150 * total
        assert tracemalloc.get_traced_memory()[1] < len(data) * 150 / 5
    finally:
        tracemalloc.stop()
