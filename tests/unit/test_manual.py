"""What the shipped files must say."""

import re

from ansible_collections.hpc.scheduler.plugins.module_utils._health.catalogue import every_check
from lab.sandbox import CHECKOUT

PAGES = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in PAGES) <= 15_000


def test_every_link_leads_to_a_file_and_a_heading():
    for page in (*PAGES, *CHECKOUT.glob("roles/*/README.md")):
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], page.name


def test_the_manual_lists_each_check_with_its_defaults():
    rows = dict(
        re.findall(r"(?m)^\| `(\w+)` \|(.*)", (CHECKOUT / "docs/checks.md").read_text().partition("## The policy")[0])
    )
    assert set(rows) == set(every_check())
    for name, check in every_check().items():
        for key, limit in check.limits.items():
            assert limit is None or re.search(rf"`{key}` [^|;]*?\b{limit}\b", rows[name]), (name, key)
