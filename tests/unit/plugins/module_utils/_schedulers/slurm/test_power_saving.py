from types import SimpleNamespace

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.power_saving import sleepers


@pytest.mark.parametrize(
    ("settings", "partition_time", "expected"),
    [
        ({}, "GLOBAL", {"n1", "n2"}),
        ({"SuspendProgram": None}, 60, set()),
        ({"SuspendTime": "INFINITE"}, "GLOBAL", set()),
        ({"SuspendTime": "INFINITE"}, 60, {"n1"}),
        ({}, "INFINITE", {"n2"}),
        ({"SuspendExcStates": "down,drain"}, 60, set()),
        ({"SuspendExcStates": "DOWN"}, 60, {"n1", "n2"}),
        ({"SuspendExcNodes": "n[2-9]"}, 60, {"n1"}),
        ({"SuspendExcNodes": "n[1-2]:1"}, 60, {"n1", "n2"}),
        ({"SuspendExcParts": "green"}, 60, {"n2"}),
    ],
)
def test_which_drained_nodes_may_be_switched_off(settings, partition_time, expected):
    config = {"SuspendProgram": "/bin/off", "SuspendTime": 600, **settings}
    green = SimpleNamespace(name="green", settings={"SuspendTime": str(partition_time)})
    nodes = [
        SimpleNamespace(name=name, queues=[queue], sleeps_after_s=None)
        for name, queue in [("n1", "green"), ("n2", "b")]
    ]
    assert sleepers(config, [green], nodes) == expected
