"""The playbook usage_report on recordings, under the oldest Ansible. The live tests run it under the newest."""

import csv
import shutil
import sys

from harness.direct import FAULTS, RECORDINGS

NAME = "{{ 6 * 7 }}<b>"


def test_both_files_are_clipped_with_a_period_and_without(oldest_ansible, tmp_path):
    month = shutil.copytree(FAULTS / "slurm-jobs-moved-to-last-month", tmp_path / "month")
    (month / "accounting.txt").write_text((month / "accounting.txt").read_text().replace("bob", NAME))
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    berlin = {"usage_report_period": "2026-11", "usage_report_timezone": "Europe/Berlin"}
    hosts = {
        name: {**local, "hpc_query_host": name, "facts_options": {"replay": str(folder)}, **variables}
        for name, folder, variables in (("month", month, berlin), ("plain", RECORDINGS / "gridengine-8.1.9", {}))
    }
    run = oldest_ansible.playbook("hpc.scheduler.usage_report", "-e", f"usage_report_dir={tmp_path}", hosts=hosts)
    assert run.returncode == 0, run
    files = {"month": tmp_path / "usage-lab-2026-11.csv", "plain": next(tmp_path.glob("usage-*-20*-to-20*.csv"))}
    tables = {name: list(csv.DictReader(file.read_text().splitlines())) for name, file in files.items()}
    pages = {name: file.with_suffix(".html").read_text() for name, file in files.items()}
    assert "<h1>Usage of lab</h1>" in pages["month"]
    assert {row["user"]: row["raw_slot_hours"] for row in tables["month"]}["alice"] == "5040.0000"
    assert NAME in [row["user"] for row in tables["month"]] and "{{ 6 * 7 }}&lt;b&gt;" in pages["month"]
    assert sum(int(row["jobs"]) for row in tables["plain"]) == 20  # 6 have ended
    assert all("Utilisation over time" in page for page in pages.values())
