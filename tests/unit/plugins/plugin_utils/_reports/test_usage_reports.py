"""Usage as a page and as CSV."""

import csv
import io
from html.parser import HTMLParser

import pytest
from ansible.errors import AnsibleFilterError

from ansible_collections.hpc.scheduler.plugins.filter.filters import FilterModule
from harness.direct import FAULTS, RECORDINGS, run_module

FILTERS = FilterModule().filters()
BREAKDOWNS = ["user", "account", "queue", "day"]
RELEASED_VALUES = "cpu mem io iow vmem maxvmem wallclock slot_seconds gpu_seconds billing"


class Page(HTMLParser):
    """Its tags, and for each section the rows of its tables and the attributes of its bars."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.rows, self.bars = set(), {}, {}
        self._section = self._tag = None
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self._tag, attributes = tag, dict(attrs)
        if tag == "section":
            self._section = attributes["id"]
        elif tag == "tr":
            self.rows.setdefault(self._section, []).append([])
        elif tag == "rect" and attributes["class"] != "track":
            self.bars.setdefault(self._section, []).append(attributes)

    def handle_data(self, data):
        if self._tag in ("td", "th") and data.strip():
            self.rows[self._section][-1].append(data)


@pytest.fixture
def month():
    options = {"period": "last_month", "timezone": "Europe/Berlin", "clip": True, "breakdowns": BREAKDOWNS}
    return run_module("usage_info", replay=FAULTS / "slurm-jobs-moved-to-last-month", **options)


def test_each_chart_agrees_with_its_table(month):
    page = Page(FILTERS["usage_html"](month, "head"))
    assert ["2026-11-04", "192", "12.5%", "12.5%"] in page.rows["timeline"]
    assert [bar["height"] for bar in page.bars["timeline"][:2]] == ["15.625%", "25.000%"]
    assert page.rows["users"][1:] == [["alice", "5,040", "87.5%", "3", "0"], ["bob", "720", "12.5%", "2", "360"]]
    assert [bar["width"] for bar in page.bars["accounts"]] == ["100.000%", "14.286%"]
    assert [row[:3] for row in page.rows["queues"][1:]] == [["long", "6 h", "6 h"], ["gpu", "15 min", "20 min"]]
    assert [row[:2] for row in page.rows["efficiency"][1:]] == [["bob", "25.0%"], ["alice", "75.0%"]]
    assert [bar["width"] for bar in page.bars["efficiency"]] == ["25.000%", "75.000%"]


def test_names_stay_text(month):
    name = '</text></svg><script>alert("{{ 7 * 7 }}")</script><img src=x>'
    for key in ("user", "account", "queue"):
        month["breakdowns"][key][0][key] = name
    month["caveats"], month["capacity"]["note"] = [name], name
    page = Page(FILTERS["usage_html"](month, name))
    assert not page.tags & {"script", "img", "link", "a"}
    assert all(name in [row[0] for row in page.rows[section]] for section in ("users", "accounts", "queues"))


def test_a_long_window_is_shown_by_month():
    options = {"start_time": "2026-08-15", "end_time": "2026-12-01", "clip": True, "breakdowns": BREAKDOWNS}
    page = Page(FILTERS["usage_html"](run_module("usage_info", replay=RECORDINGS / "gridengine-8.1.9", **options)))
    assert page.rows["timeline"][1:] == [[f"2026-{month:02}", "0", "0.0%"] for month in range(8, 12)]
    assert set(page.rows) == {"timeline"}


@pytest.mark.parametrize("recording", ["slurm-20.11.4", "slurm-24.11.5", "pyslurm-25.11", "gridengine-8.1.9"])
@pytest.mark.parametrize("clip", [False, True])
def test_only_clipped_usage_has_utilisation(recording, clip):
    usage = run_module("usage_info", replay=RECORDINGS / recording, start_time="50m", clip=clip, breakdowns=BREAKDOWNS)
    text = FILTERS["usage_html"](usage)
    assert ("Utilisation over time" in text, "CPU hours over time" in text) == (clip, not clip)
    assert len(Page(text).rows["users"]) == 1 + len(usage["groups"])


def test_the_page_says_what_it_needs(month):
    with pytest.raises(AnsibleFilterError, match=r"`breakdowns: \[user, account, queue, day\]`"):
        FILTERS["usage_html"]({**month, "breakdowns": {}})
    with pytest.raises(AnsibleFilterError, match="not a result of usage_info"):
        FILTERS["usage_html"]("alice")


def test_the_csv_leads_with_hours_and_keeps_every_column(month):
    rows = csv.DictReader(io.StringIO(FILTERS["usage_csv"](month)))
    released = [f"{side}_{name}" for side in ("raw", "scaled") for name in RELEASED_VALUES.split()]
    assert rows.fieldnames[:4] + rows.fieldnames[-20:] == ["user", "jobs", "failed_jobs", "raw_cpu_hours", *released]
    _alice, bob = rows
    assert (bob["raw_slot_hours"], bob["scaled_billing_hours"], bob["max_wait_s"]) == ("720.0000", "4680.0000", "1200")
