"""The rules of examples/alerts.yml, fed with the textfiles of real recordings."""

import subprocess

import yaml

from ansible_collections.hpc.scheduler.plugins.filter.filters import FilterModule
from harness.direct import RECORDINGS, facts_of
from lab.sandbox import CHECKOUT

FILTERS = FilterModule().filters()
RULES = CHECKOUT / "examples/alerts.yml"
NAMES = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
HOUR_S = 3600


def case(facts, firing, age_s=0, policy=None):
    """An hour of scrapes. Its times are moved, so that the snapshot is `age_s` old at the hour's end."""
    series = []
    text = FILTERS["health_report"](facts, "prometheus", FILTERS["health"](facts, policy)) if facts else ""
    for name, _, value in (line.rpartition(" ") for line in text.replace("\ufffd", "?").splitlines() if line[0] != "#"):
        shift = facts["collected_at"] + age_s - HOUR_S if "timestamp_seconds" in name else 0
        series.append(
            {"series": name, "values": " ".join(["NaN" if value == "NaN" else str(float(value) - shift)] * 61)}
        )
    samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
    query = {"expr": 'group by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "1h", "exp_samples": samples}
    return {"interval": "1m", "input_series": series, "promql_expr_test": [query]}


def test_each_rule_fires_and_stays_quiet(promtool, tmp_path):
    sick = facts_of(replay=RECORDINGS / "slurm-24.11.5", gather_subset=["all"])
    well = facts_of(replay=RECORDINGS / "slurm-24.11.5", gather_subset=["config"])
    dead = {**well, "scheduler": {**well["scheduler"], "reachable": False}}
    cases = [
        (well, [], 0),
        (well, ["HpcReportIsStale"], 2000),
        (None, ["HpcReportIsMissing"], 0),
        (dead, ["HpcControllerIsDown"], 0),
        (sick, ["HpcCheckFails", "HpcNodeIsDown"], 0),
        (sick, ["HpcCheckFails", "HpcNodeIsDown", "HpcReportIsStale", "HpcNodeIsForgotten"], 8 * 86400),
    ]
    assert {name for _facts, firing, _age_s in cases for name in firing} == set(NAMES)
    (tmp_path / "test.yml").write_text(
        yaml.safe_dump({"rule_files": [str(RULES)], "tests": [case(*each) for each in cases]})
    )
    done = subprocess.run(
        [promtool, "test", "rules", tmp_path / "test.yml"], text=True, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_node_that_is_out_has_its_own_time():
    facts = facts_of(replay=RECORDINGS / "slurm-24.11.5", gather_subset=["all"])
    times = [{"hostlist": "a1", "at": 5}, {"hostlist": "a2", "at": 7}, {"hostlist": "a3", "at": None}]
    facts["nodes"]["unavailable"][0].update(hostlist="a[1-3]", count=3, reason_times=times)
    lines = FILTERS["health_report"](facts, "prometheus").splitlines()
    assert [line.split()[-1] for line in lines if 'node="a' in line] == ["5", "7", "NaN"]
    assert 'hpc_queue_gpus{cluster="lab",queue="gpu",kind="total"} 6' in lines
