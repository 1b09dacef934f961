"""Whether a job would fit on the nodes that are free."""

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Demand, Node, Use
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.fit import FreeNodes

GB = 1 << 30
NODES = [
    Node("a", "mixed", cpus=Use(8, 2), free_memory_bytes=GB, features=["ib"]),
    Node(
        "b",
        "idle",
        cpus=Use(8, 0),
        free_memory_bytes=16 * GB,
        gpus=Use(3, 1),
        gpu_types={"t4": Use(1, 1), "a100": Use(2, 0)},
    ),
    Node("c", "drained", cpus=Use(64, 0), free_memory_bytes=99 * GB),
]


@pytest.mark.parametrize(
    ("fits", "does_not"),
    [
        ({"cpus": 8}, {"cpus": 8, "features": (("ib",),)}),
        ({"cpus": 12}, {"cpus": 16}),
        ({"memory_bytes": 16 * GB}, {"memory_bytes": 17 * GB}),
        ({"nodes": 2, "cpus": 2, "memory_bytes": 2 * GB}, {"nodes": 2, "cpus": 2, "memory_bytes": 4 * GB}),
        ({"gpus": 2, "gpu_type": "a100"}, {"gpus": 1, "gpu_type": "t4"}),
        ({"gpus": 2}, {"gpus": 3}),
        ({"exclusive": True}, {"exclusive": True, "nodes": 2, "cpus": 2}),
        ({"features": (("ib", "opa"),)}, {"features": (("ib",), ("opa",))}),
        ({"hosts": ("a",)}, {"hosts": ("c",)}),
    ],
)
def test_fit(fits, does_not):
    assert (FreeNodes(NODES).fit(Demand(**fits)), FreeNodes(NODES).fit(Demand(**does_not))) == (True, False)
