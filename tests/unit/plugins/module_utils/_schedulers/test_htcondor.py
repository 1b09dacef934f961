"""What the lab can't show in a short run: each case is the real recording, with one value changed."""

import json
import re
import shutil

import pytest

from harness.direct import RECORDINGS, run_module, statuses


@pytest.fixture
def edited(tmp_path):
    def edited(files, old, new):
        folder = shutil.copytree(RECORDINGS / "htcondor-23.9.6", tmp_path / "pool")
        manifest = json.loads((folder / "recording.json").read_text())
        for call in (call for call in manifest["calls"] if call["file"].startswith(files)):
            text, count = re.subn(old, new, (folder / call["file"]).read_text())
            assert count
            (folder / call["file"]).write_text(text)
            call.update(bytes=len(text.encode()), lines=text.count("\n"))
        (folder / "recording.json").write_text(json.dumps(manifest))
        return run_module("hpc_diag", replay=folder)

    return edited


@pytest.mark.parametrize(
    ("files", "attribute", "value", "check", "status"),
    [
        ("schedd-", "RecentDaemonCoreDutyCycle", 0.99, "htcondor_duty_cycle", "warning"),
        ("schedd-", "RecentDaemonCoreDutyCycle", 0.9, "htcondor_duty_cycle", None),
        ("schedd-", "MaxJobsRunning", 0, "limit_zero", "critical"),
        ("negotiator-", "LastNegotiationCycleEnd0", 1000, "htcondor_negotiator", "critical"),
        ("collector", "RecentUpdatesLost", 500, "htcondor_lost_updates", "warning"),
        ("collector", "RecentUpdatesLost", 5, "htcondor_lost_updates", None),
        ("slots", "LastHeardFrom", 1000, "nodes_unavailable", "critical"),
    ],
)
def test_a_check(edited, files, attribute, value, check, status):
    health = edited(files, rf'("{attribute}": )[^,\n]+', rf"\g<1>{value}")["health"]
    assert statuses(health).get(check) == status and (status or check in health["passed"])


def test_a_listing_that_is_cut_off_is_no_short_listing(edited):
    facts = edited("jobs-", r"\]\n$", "")
    assert facts["jobs"] is None and "cut off" in facts["errors"]["jobs"]["message"]
