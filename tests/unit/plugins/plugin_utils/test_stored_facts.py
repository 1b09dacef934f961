"""What releases 1.0.0 and 1.1.0 returned for two recordings opens whole, and damaged facts name their fault."""

import json

import pytest
from ansible.errors import AnsibleFilterError

from ansible_collections.hpc.scheduler.plugins.filter.filters import FilterModule
from harness.direct import RECORDINGS, facts_of, statuses
from lab.sandbox import CHECKOUT

FILTERS = FilterModule().filters()
STORED = sorted((CHECKOUT / "tests/stored").glob("*.json"))


@pytest.mark.parametrize("file", STORED, ids=lambda file: file.stem)
def test_stored_facts_keep_every_section_and_every_finding(file):
    result = json.loads(file.read_text())
    facts = {key: value for key, value in result.items() if key != "health"}
    assert FILTERS["snapshot"](facts)["errors"] == result["errors"]
    verdict = FILTERS["health"](facts)
    before = {check: status for check, status in statuses(result["health"]).items() if check not in verdict["skipped"]}
    assert before and before.items() <= statuses(verdict).items()
    assert not any("broke" in row["message"] and row["status"] == "unknown" for row in verdict["findings"])
    assert not FILTERS["changes"](result, result)["changed"]
    for form in ("text", "junit", "json", "markdown", "prometheus", "html"):
        assert result["scheduler"]["cluster"] in FILTERS["health_report"](result, form)


@pytest.mark.parametrize("folder", sorted(RECORDINGS.iterdir()), ids=lambda folder: folder.name)
def test_todays_facts_pass_unchanged(folder):
    facts = facts_of(replay=folder, gather_subset=["all"])
    assert FILTERS["snapshot"](facts) == facts


def test_a_trimmed_section_is_unknown_and_says_what_it_lacks():
    facts = facts_of(replay=RECORDINGS / "slurm-24.11.5")
    del facts["nodes"]["unavailable"][0]["count"]
    (finding,) = (row for row in FILTERS["health"](facts)["findings"] if row["check"] == "nodes_unavailable")
    assert finding["status"] == "unknown" and "nodes.unavailable.0.count is missing" in finding["message"]
    assert "<html" in FILTERS["health_report"](facts, "html")


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("health", lambda facts: [{**facts, "scheduler": []}], "scheduler is no mapping"),
        ("health", lambda facts: [facts, None, ["n1"]], "`hosts` must map names"),
        ("health_report", lambda facts: [facts, "text", {"status": "ok"}], "health.passed is missing"),
    ],
)
def test_a_wrong_argument_names_its_fault(name, arguments, words):
    with pytest.raises(AnsibleFilterError, match=words):
        FILTERS[name](*arguments(facts_of(replay=RECORDINGS / "slurm-24.11.5")))
