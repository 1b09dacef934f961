"""Mutated recordings give a result or a message, never a traceback. `--hypothesis-profile=long` runs far more."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.direct import RECORDINGS, run_module

SPLINTERS = (
    *(b"", b"\n", b"\n\n", b" ", b"\t", b"=", b":", b",", b"-", b"[", b"]", b"(", b"/", b"+", b"*", b"%", b"@", b"."),
    *(b"<", b">", b"&", b'"', b"\\", b"{", b"\x00", b"\xff", b"0", b"-1", b"nan", b"inf", b"1e999", b"9" * 30),
    *(b"9" * 5000, b"null", b"[]", b"{}", b"true", b"1.5", b"(null)", "²".encode(), "٣".encode(), b"\\ud800"),
)
CALLS = (
    ("hpc_diag", {"gather_subset": ["all"]}),
    ("node_info", {}),
    ("queue_info", {"instances": True}),
    ("job_info", {"states": ["queued", "held", "running", "suspended", "completed", "unknown"]}),
    ("usage_info", {"group_by": ["node", "user"], "start_time": "50m"}),
)
_TOKEN = re.compile(rb"[\w.]+|.", re.DOTALL)


def mutated(data, random):
    tokens = _TOKEN.findall(data) or [b""]
    for _ in range(random.choice((1, 1, 3, 10, 40))):
        at = random.randrange(len(tokens))
        kind = random.random()
        if kind < 0.75:
            tokens[at] = random.choice(SPLINTERS)
        elif kind < 0.9:
            tokens[at] = random.choice(tokens)
        elif kind < 0.97:
            tokens[at : at + random.randrange(1, 60)] = [b""]
        else:
            del tokens[at + 1 :]
    return b"".join(tokens)


@pytest.mark.parametrize("recording", sorted(RECORDINGS.iterdir()), ids=lambda path: path.name)
@given(random=st.randoms(use_true_random=True))
def test_no_mutation_raises(recording, random):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(recording, Path(scratch, "recording"))
        manifest = json.loads((folder / "recording.json").read_text())
        for call in manifest["calls"]:  # else lost lines would be caught before any parser sees them
            call["lines"] = 0
        (folder / "recording.json").write_text(json.dumps(manifest))
        files = sorted(folder.iterdir())
        for file in random.sample(files, random.choice((1, 1, 3))):
            file.write_bytes(mutated(file.read_bytes(), random))
        for module, arguments in CALLS:
            result = run_module(module, replay=folder, **arguments)
            assert not result["failed"] or result["msg"]
