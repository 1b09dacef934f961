"""What the shipped files must say."""

import re

from ansible_collections.hpc.scheduler.plugins.module_utils._health.catalogue import every_check
from lab.sandbox import CHECKOUT


def test_the_manual_lists_each_check_with_its_defaults():
    rows = dict(
        re.findall(r"(?m)^\| `(\w+)` \|(.*)", (CHECKOUT / "docs/checks.md").read_text().partition("## The policy")[0])
    )
    assert set(rows) == set(every_check())
    for name, check in every_check().items():
        for key, limit in check.limits.items():
            assert limit is None or re.search(rf"`{key}` [^|;]*?\b{limit}\b", rows[name]), (name, key)
