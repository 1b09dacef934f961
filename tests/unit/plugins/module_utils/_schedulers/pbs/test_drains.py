"""node_state on real captures: the nodes before, the command with its answer, and the nodes afterwards."""

import csv
import shlex

import pytest

from harness.direct import run_module

BOTH = pytest.mark.parametrize("scheduler", ["torque", "openpbs"])
TICKET = "disk swap, ticket 4711"
RESUME = {"torque": "clear_and_note", "openpbs": "resume_and_clear"}
RESUMED = {"torque": "node_note_cleared", "openpbs": "node_resumed_and_cleared"}


class Story:
    """pbsnodes accepts a change only as it was captured, and lists `after` from then on."""

    def __init__(self, pbs, scheduler, before, command=None, after=None):
        captures = pbs.path(scheduler, "actions")
        self.cluster = pbs.live(scheduler)
        changed = self.cluster.folder / "changed"
        listing = f"if [ -e '{changed}' ]; then cat '{captures}/{after}.txt'; else cat '{captures}/{before}.txt'; fi"
        whole, named = ("-x", "-x") if scheduler == "torque" else ("-av", "-v")
        for arguments in (whole, *(f"{named} {node}" for node in ("node01", "node02", "node04"))):
            self.cluster.answer(f"pbsnodes {arguments}", listing)
        self.cluster.answer(f"pbsnodes {named} node02 'node02[0]' 'node02[1]'", listing)
        if command:
            with (captures / "COMMANDS.tsv").open() as table:
                rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
                row = next(row for row in rows if row["file"] == f"{command}.txt")
            stderr = "/dev/null" if row["stderr_file"] == "-" else captures / row["stderr_file"]
            self.command = row["command"]
            self.cluster.answer(self.command, f"touch '{changed}'; cat '{stderr}' >&2; exit {row['exit_code']}")

    def run(self, state, reason, nodes="node01", **options):
        return run_module("node_state", nodes=nodes, state=state, reason=reason, **self.cluster.options, **options)

    def changes(self):
        return [call for call in self.cluster.calls if call.startswith(("pbsnodes -o", "pbsnodes -c", "pbsnodes -r"))]


@BOTH
def test_a_drain_is_made_once(pbs, scheduler):
    story = Story(pbs, scheduler, "node_before", "offline", "node_offline")
    foreseen = story.run("drained", TICKET, check_mode=True)
    assert (foreseen["changed_nodes"], story.changes()) == (["node01"], [])
    first, second = story.run("drained", TICKET), story.run("drained", TICKET)
    assert (first["changed"], first["failed"], first["msg"]) == (True, False, "Drained node01.")
    assert first["diff"] == foreseen["diff"] == {"before": "node01 idle\n", "after": f"node01 drained: {TICKET}\n"}
    assert (second["changed"], second["unchanged_nodes"], len(story.changes())) == (False, ["node01"], 1)


@BOTH
def test_a_resume_clears_the_reason_too(pbs, scheduler):
    story = Story(pbs, scheduler, "node_offline", RESUME[scheduler], RESUMED[scheduler])
    assert [story.run("resumed", TICKET)["changed_nodes"] for _ in range(2)] == [["node01"], []]
    assert len(story.changes()) == 1


@BOTH
@pytest.mark.parametrize("state", ["drained", "resumed"])
@pytest.mark.parametrize("reason", ["disk swap", f"{TICKET}1", TICKET.upper()])
def test_a_similar_reason_owns_nothing(pbs, scheduler, state, reason):
    story = Story(pbs, scheduler, "node_offline")
    result = story.run(state, reason)
    assert result["left_alone"] == [{"name": "node01", "state": "drained", "reason": TICKET}]
    assert (result["changed"], result["failed"], story.changes()) == (False, False, [])


@BOTH
def test_force_resumes_any(pbs, scheduler):
    story = Story(pbs, scheduler, "node_offline", RESUME[scheduler], RESUMED[scheduler])
    assert story.run("resumed", None, force=True)["changed_nodes"] == ["node01"]


@BOTH
def test_a_refusal_is_an_error_whatever_the_exit_code(pbs, scheduler):
    result = Story(pbs, scheduler, "node_before", "offline_user", "node_after_user").run("drained", "why")
    assert (result["failed"], result["changed"], result["kind"]) == (True, False, "permission")
    assert result["failed_nodes"] == ["node01"]
    assert "Unauthorized Request" in result["msg"] and "managers and operators" in result["msg"]


@BOTH
def test_a_command_that_succeeds_and_changes_nothing_is_an_error(pbs, scheduler):
    result = Story(pbs, scheduler, "node_before", "offline", "node_before").run("drained", TICKET)
    assert (result["failed"], result["changed"]) == (True, False)
    assert result["msg"].startswith("Could not drain node01 (idle). The scheduler gave no error.")


@BOTH
def test_a_node_that_is_down_is_drained_only_by_force(pbs, scheduler):
    story = Story(pbs, scheduler, "node_down", "offline_down", "node_down_offline")
    assert story.run("drained", "dead board", "node04")["left_alone"][0]["state"] == "down"
    assert story.run("drained", "dead board", "node04", force=True)["changed_nodes"] == ["node04"]
    assert story.run("drained", "dead board", "node04")["unchanged_nodes"] == ["node04"]


def test_a_resume_says_when_the_node_is_still_down(pbs):
    story = Story(pbs, "torque", "node_down_offline", "clear_down", "node_down_cleared")
    result = story.run("resumed", "dead board", "node04")
    assert result["changed"] and result["warnings"] == [
        "The drain is lifted, but no job can start yet on node04 (not responding)."
    ]


@BOTH
def test_a_busy_node_is_ours_while_it_drains(pbs, scheduler):
    assert Story(pbs, scheduler, "node_offline_busy").run("drained", "why")["unchanged_nodes"] == ["node01"]


def test_a_reason_that_was_left_behind_holds_no_node(pbs):
    story = Story(pbs, "openpbs", "node_resumed")
    assert story.run("resumed", "second reason")["unchanged_nodes"] == ["node01"]
    assert story.run("drained", "second reason", check_mode=True)["changed_nodes"] == ["node01"]


def test_replacing_a_note_gives_a_warning(pbs):
    result = Story(pbs, "openpbs", "node_comment_only", "offline", "node_offline").run("drained", TICKET)
    assert result["warnings"] == ["The drain's reason replaces the note on node01 (only a note)."]


def test_torque_keeps_an_awkward_reason(pbs):
    story = Story(pbs, "torque", "node_before", "offline_awkward_reason", "node_awkward_reason")
    assert story.run("drained", shlex.split(story.command)[3])["changed_nodes"] == ["node01"]


def test_what_someone_has_appended_makes_it_their_drain(pbs):
    assert Story(pbs, "torque", "node_appended").run("resumed", TICKET)["left_alone"]


def test_openpbs_owns_a_reason_that_it_has_cut_short(pbs):
    story, long = Story(pbs, "openpbs", "node_long_reason"), "0123456789" * 12
    assert story.run("drained", long)["unchanged_nodes"] == ["node01"]
    assert story.run("drained", long[:78])["left_alone"]
    by_qmgr = Story(pbs, "openpbs", "node_qmgr_long_reason")
    assert by_qmgr.run("drained", f"x{long}")["unchanged_nodes"] == ["node01"]
    assert by_qmgr.run("drained", f"x{long[:78]}")["left_alone"]


@pytest.mark.parametrize(
    ("scheduler", "reason", "sent"), [("openpbs", "Lüfter", "-C|L\\xfcfter"), ("torque", "n", '-N|"n"')]
)
def test_a_reason_that_pbsnodes_would_lose_is_sent_in_another_form(pbs, scheduler, reason, sent):
    story = Story(pbs, scheduler, "node_before")
    record = story.cluster.folder / "sent"
    story.cluster.answer(shlex.join(["pbsnodes", "-o", *sent.split("|"), "node01"]), f"touch '{record}'")
    story.run("drained", reason)
    assert record.exists()


def test_a_host_is_changed_with_all_of_its_vnodes(pbs):
    story = Story(pbs, "openpbs", "node_one_vnode", "offline_vnode_host", "node_vnode_host")
    part = story.run("drained", "why", "node02[[0]]")
    assert part["failed"] and "node02[0] is only a part of the host node02" in part["msg"]
    assert story.changes() == []
    assert story.run("drained", "why", "NODE0?")["changed_nodes"] == ["node02"]
    story = Story(pbs, "openpbs", "node_vnode_host", "resume_vnode_host", "node_one_vnode")
    assert story.run("resumed", "why", "node02")["changed_nodes"] == ["node02"]


def test_a_host_is_left_alone_if_someone_holds_one_of_its_vnodes(pbs):
    story = Story(pbs, "openpbs", "node_qmgr_vnode_host")
    assert story.run("drained", "why", "node02")["left_alone"] == [
        {"name": "node02", "state": "drained", "reason": None}
    ]
