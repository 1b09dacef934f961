"""The quick reader of accounting files gives what the one for single lines gives, also for damaged lines."""

from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.asking import Notes
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Window
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import (
    accounting,
    accounting_columns,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.replies import Reply
from harness.direct import RECORDINGS

LINES = [line for line in (RECORDINGS / "gridengine-8.1.9/accounting").read_text().splitlines() if line[0] != "#"]
ODD = st.sampled_from(["", "0", "7", "-1", "nan", "x", "a:b", "\n", "#", "NONE", "1798206182000", None])


TIMES = st.integers(10**9, 2**31)


@given(TIMES, TIMES, TIMES)
def test_the_search_for_times_rules_out_only_what_is_outside(first, last, at):
    first, last = sorted((first, last))
    line = ":".join(["0"] * 9 + [str(at)] + ["0"] * 35)
    is_near = first // 10**6 <= at // 10**6 <= last // 10**6
    assert accounting_columns._TimeSearch(first, last).rules_out(line, 1) != is_near


@given(st.lists(st.tuples(st.integers(0, len(LINES) - 1), st.integers(0, 43), ODD), max_size=2), st.booleans())
def test_both_readers_agree(edits, has_carriage_returns):
    rows = [line.split(":") for line in LINES]
    for row, at, text in edits:
        rows[row][at : at + 1] = [] if text is None else [text]
    content = "".join(":".join(row) + ("\r\n" if has_carriage_returns else "\n") for row in rows).encode()

    def reply():
        made = Reply("accounting", (), "accounting")
        made.chunks = iter([content[:700], content[700:]])
        return made

    quick, slow = Notes(), Notes()
    names = ("user", "account", "project", "queue", "node")
    pieces = accounting_columns.read_columns(accounting_columns.pieces_of([reply()]), Window(0, 10**12), names, quick)
    found = [row for piece in pieces for row in zip(*piece, strict=True)]
    assert found == list(map(accounting_columns._row, accounting.read_records(reply(), slow.skip_malformed)))
    assert (quick.malformed, quick.first_malformed) == (slow.malformed, slow.first_malformed)
