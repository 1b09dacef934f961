"""The node that differs from its like. The hosts' results are composed."""

import pytest

from ansible_collections.hpc.scheduler.plugins.filter.filters import FilterModule
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import health
from harness.direct import RECORDINGS, facts_of

FACTS = facts_of(replay=RECORDINGS / "slurm-24.11.5-limits")
RATE, MEMORY = "Gb/s, on the slowest port of X", "MiB of memory"


def host(model="A", kernel="6.1", **amounts):
    own = {RATE: amounts.get("rate", 200), MEMORY: amounts.get("memory", 1000), "GPUs": amounts.get("gpus", 8)}
    profile = {
        "model": model,
        "amounts": {k: v for k, v in own.items() if v is not None},
        "versions": {"kernel": kernel},
    }
    return {"host": {**FACTS["host"], "profile": profile}}


def verdict(*odd, usual=8, policy=None, nodes=None):
    hosts = {f"m{at}": each for at, each in enumerate([*odd, *[host()] * usual], 1)}
    return health({**FACTS, "host_nodes": nodes}, policy, hosts)


def outliers(*odd, **more):
    return [row["message"] for row in verdict(*odd, **more)["findings"] if row["check"] == "host_outlier"]


@pytest.mark.parametrize(
    ("odd", "messages"),
    [
        ([host(rate=100)], ["8 nodes have 200 Gb/s, m1 has 100 (on the slowest port of X)"]),
        ([host(gpus=7)] * 2, ["8 nodes have 8 GPUs, m[1-2] have 7"]),
        ([host(kernel="6.2")], ["8 nodes have the kernel 6.1, m1 has 6.2"]),
        ([host(memory=900)], ["8 nodes have 1000 MiB of memory, m1 has 900"]),
        ([host(memory=990), host(rate=400), host(gpus=None), host("B", gpus=1)], []),
    ],
)
def test_less_or_another_version_is_a_warning(odd, messages):
    assert outliers(*odd) == messages


def test_too_few_votes_and_two_halves_give_no_finding():
    assert "host_outlier" in verdict(host(gpus=7), usual=3)["skipped"]
    halves = verdict(*[host(kernel="6.2")] * 8)
    assert "host_outlier" in halves["passed"] and "no clear majority: 6.1 on 8, 6.2 on 8" in halves["notes"][0]


def test_a_waiver_or_the_schedulers_configuration_explains_a_difference():
    assert outliers(*[host(gpus=7)] * 2, policy={"waivers": [{"nodes": "m1"}]}) == ["8 nodes have 8 GPUs, m2 has 7"]
    for declared, count in ((900, 0), (1000, 1)):
        nodes = {f"m{at}": {**FACTS["node"], "memory_bytes": 1000 if at > 1 else declared} for at in range(1, 10)}
        assert len(outliers(host(memory=900), nodes=nodes)) == count


def test_the_page_shows_the_groups_as_text():
    page = FilterModule().filters()["health_report"](FACTS, "html", verdict(host(kernel="<script>")))
    assert "Like hosts" in page and "&lt;script&gt;</b> on m1" in page
