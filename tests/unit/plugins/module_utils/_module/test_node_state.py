"""node_state's options, on recordings."""

import pytest
from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.plans import in_portions
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats.marks import Mark, read_mark
from harness.direct import RECORDINGS, run_module

SLURM = RECORDINGS / "slurm-24.11.5"


def foresee(replay=SLURM, **options):
    arguments = {"nodes": "n1", "state": "drained", "reason": "patch", **options}
    return run_module("node_state", check_mode=True, replay=replay, **arguments)


@pytest.mark.parametrize("recording", sorted(RECORDINGS.iterdir()), ids=lambda path: path.name)
def test_no_node_that_is_out_would_be_touched(recording):
    nodes = run_module("node_info", replay=recording)["nodes"]
    out = {node["host"] for node in nodes if node["state"] in ("drained", "draining", "down")}
    drain, resume = (foresee(recording, nodes="*", state=state) for state in ("drained", "resumed"))
    assert out and out <= {row["name"] for row in drain["left_alone"]}
    assert {node["host"] for node in nodes if node["available"]} - out <= set(drain["changed_nodes"])
    assert (resume["changed"], resume["left_alone"]) == (False, drain["left_alone"])


def test_a_recording_is_never_changed():
    result = run_module("node_state", replay=SLURM, nodes="n1", state="drained", reason="patch")
    assert result["failed"] and "only in check mode" in result["msg"]


def test_a_backend_that_only_reads_is_refused():
    result = run_module("node_state", backend="pyslurm", nodes="n1", state="drained", reason="patch")
    assert result["failed"] and "The backend pyslurm can only read" in result["msg"]


@pytest.mark.parametrize("nodes", ["n1,n2", "n1 n2", " N1, n2.example.org", "n[1,2]", ["n2", "n[1-2]"], ["N1*", "n2"]])
def test_nodes_as_people_type_them(nodes):
    assert foresee(nodes=nodes)["changed_nodes"] == ["n1", "n2"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"nodes": "n1,n22"}, "Unknown node 'n22'. Did you mean 'n2'? No node was changed."),
        ({"nodes": "n1,x*"}, "No node matches 'x*'"),
        ({"nodes": "ALL"}, "Unknown node 'ALL'"),
        ({"nodes": []}, "`nodes` names no node"),
        ({"nodes": ""}, "`nodes`"),
        ({"nodes": "n[1-"}, "brackets"),
        ({"reason": None}, "`reason` is missing"),
        ({"reason": None, "force": True}, "`reason` is missing"),
        ({"reason": None, "state": "resumed"}, "`force: true`"),
        ({"reason": " \n\0"}, "`reason` is empty"),
        ({"reason": "", "state": "resumed", "force": True}, "`reason` is empty"),
        ({"reason": "x" * 1001}, "Shorten it"),
        ({"former_reasons": [""]}, "An item of `former_reasons` is empty"),
    ],
)
def test_bad_input_names_its_cause(options, words):
    result = foresee(**options)
    assert result["failed"] and not result["changed"] and words in result["msg"]


@given(st.text(min_size=1).filter(lambda text: "://" not in text), st.lists(st.text(min_size=1), unique=True))
def test_a_mark_holds_any_text_in_what_grid_engine_allows(reason, queues):
    text = Mark(reason, queues).text()
    assert read_mark(text) == (reason, sorted(queues))
    assert text.isascii() and not set(text) & set(" \t\n,=()[]'\"\\") and text != "NONE"


def test_a_long_list_of_names_is_split_to_fit_on_command_lines():
    names = [f"node{number:05}.example.org" for number in range(20000)]
    portions = list(in_portions(names))
    assert [name for portion in portions for name in portion] == names
    assert len(portions) < 10 and all(len(",".join(portion)) < 128 * 1024 - 10 for portion in portions)
