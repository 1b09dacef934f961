# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""JUnit XML: a test case for each check."""

import time
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import one_line
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report


def render(report: Report) -> str:
    health = report.health
    timestamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(report.facts["collected_at"]))
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=report.title, timestamp=timestamp)
    rows = (*health["findings"], *health["waived"])
    fresh = report.changes["new"] if report.changes else ()
    for check in dict.fromkeys(
        [*(row["check"] for row in fresh), *(row["check"] for row in rows), *health["passed"], *health["skipped"]]
    ):
        case = SubElement(suite, "testcase", classname=one_line(report.name), name=one_line(check))
        findings = [row for row in health["findings"] if row["check"] == check]
        waived = [one_line(row["message"]) for row in health["waived"] if row["check"] == check]
        if findings:
            status, message = findings[0]["status"], one_line(findings[0]["message"])
            result = SubElement(case, "error" if status == "unknown" else "failure", type=status, message=message)
            result.text = "\n".join(
                one_line(f"{row['status']}: {row['message']} -> {row['advice']}") for row in findings
            )
        elif check not in health["passed"]:
            SubElement(case, "skipped", message=f"Waived: {'; '.join(waived)}" if waived else "Not judged here.")
    if health["status"] == "unknown" and not health["findings"]:
        case = SubElement(suite, "testcase", classname=one_line(report.name), name="verdict")
        SubElement(case, "error", type="unknown", message="No check ran.")
    remarks = [*(" ".join(row) for row in report.news()), *health["notes"]]
    if remarks:
        SubElement(suite, "system-out").text = "\n".join(map(one_line, remarks))
    for element in (root, suite):
        element.set("tests", str(len(suite.findall("testcase"))))
        for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            element.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
