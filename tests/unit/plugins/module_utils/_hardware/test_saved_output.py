"""host_info on a folder with the XML of nvidia-smi or a kernel log. The inputs are made up."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import kernel_log
from harness.direct import run_module
from harness.made_up_hardware import element, nvidia_xml

CLEARED = element("gpu_recovery_action", "None")


def xid(number, words="pid=77, name=secret, x", address="0000:1b:00"):
    return f"[ 12.5] NVRM: Xid (PCI:{address}): {number}, {words}\n"


def look(xml=None, log=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("nvidia-smi.xml", xml), ("dmesg.txt", log)):
            if text is not None:
                Path(folder, name).write_text(text, errors="replace")
        return run_module("host_info", replay=folder, **options)


def found(xml=None, log=None):
    return [(row["check"][5:], row["status"], row["remedy"]) for row in look(xml, log)["health"]["findings"]]


@pytest.mark.parametrize(
    ("path", "text", "status", "remedy"),
    [
        ("gpu_recovery_action", "Drain and Reset", "critical", "reset"),
        ("gpu_recovery_action", "Reboot", "critical", "reboot"),
        ("gpu_reset_status/reset_required", "Yes", "critical", "reset"),
        ("remapped_rows/remapped_row_pending", "Yes", "critical", "reset"),
        ("remapped_rows/remapped_row_failure", "Yes", "critical", "replace"),
        ("retired_pages/pending_blacklist", "Yes", "critical", "reset"),
        ("temperature/gpu_temp", "GPU is lost", "critical", "reseat"),
        ("fabric/health/summary", "Unhealthy", "critical", "inspect"),
        ("ecc_errors/volatile/sram_uncorrectable_parity", "1", "warning", "reset"),
        ("retired_pages/double_bit_retirement/retired_count", "60", "warning", "replace"),
        ("clocks_throttle_reasons/clocks_throttle_reason_hw_thermal_slowdown", "Active", "warning", "inspect"),
    ],
)
def test_a_sick_gpu_is_named_and_the_same_field_is_quiet_otherwise(path, text, status, remedy):
    (finding,) = look(nvidia_xml("", element(path, text)))["health"]["findings"]
    assert (finding["status"], finding["remedy"], finding["value"]) == (status, remedy, "GPU 1 (0000:1b:00)")
    quiet = ("N/A", "No", "0", "None", "Not Active", "Requested functionality has been deprecated")
    assert look(nvidia_xml(*(element(path, word) for word in quiet)))["health"]["status"] == "ok"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Failed to initialize NVML: Driver/library version mismatch\n", [("gpu", "critical", "reboot")]),
        ("Unable to determine the device handle for GPU0000:1A:00.0: Unknown Error\n", [("gpu", "critical", "reseat")]),
        (nvidia_xml("")[:-40], [("gpu", "unknown", "inspect")]),
        ("", [("gpu", "unknown", "inspect")]),
        ("$ nvidia-smi -q -x\r\n" + nvidia_xml("").replace("\n", "\r\n") + "$ ", []),
    ],
)
def test_what_stands_in_place_of_the_listing(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (xid(79), [("gpu", "critical", "reseat")]),
        (xid(48) + xid(13) * 999, [("gpu", "critical", "reset")]),
        (xid(149, "LINK Fatal XC0"), [("gpu", "critical", "reset")]),
        (xid(94), [("gpu", "warning", "reset")]),
        (xid(119) + xid(154, "action changed from 0x1 (Reset) to 0x0 (None)"), [("gpu", "warning", "inspect")]),
        (xid(13) + xid(31) + xid(149, "Nonfatal") + xid(45, "caused by previous Xid 79") + xid(790), []),
        ("[1.0] NVRM: The NVIDIA GPU 0000:1a:00.0\n  NVRM: fallen off the bus\n", [("gpu", "critical", "reseat")]),
        ("12,1,1,-;NVRM: Xid (PCI:0000:1a:00): 79, written by a program\n", []),
        ("a[7]: segfault at 0 ip 1 in NVRM: Xid (PCI:0000:1a:00): 79[55+1000]\n", []),
        (xid(149, "pid=7, name=Fatal, Nonfatal"), []),
        ("EDAC MC0: 1 UE memory read error on DIMM_A1 (page:0x1)\n", [("kernel", "critical", "replace")]),
        ("EDAC MC0: 50 CE memory read error on DIMM_A1 (x)\n" * 2, [("kernel", "warning", "replace")]),
        ("EDAC MC0: 99 CE error on DIMM_A1 (x)\nEDAC MC0: 99 CE error on DIMM_A2 (x)\n", []),
        ("EXT4-fs (sda1): Remounting filesystem read-only\n", [("kernel", "critical", "inspect")]),
        ("EXT4-fs (loop3): Remounting filesystem read-only\n", []),
        ("nfs: server a not responding, still trying\nnfs: server b OK\n", [("kernel", "warning", "inspect")]),
        ("nfs: server a not responding, still trying\nnfs: server a OK\n", []),
        ("pcieport 0000:00:02.0: AER: Corrected error received\n", []),
    ],
)
def test_lines_of_the_kernels_log(log, expected):
    assert found(log=log) == expected


def test_a_line_is_lowered_only_by_its_own_gpus_answer():
    assert found(nvidia_xml("", CLEARED), xid(119)) == [("gpu", "warning", "inspect")]
    assert found(nvidia_xml(CLEARED, ""), xid(119)) == [("gpu", "critical", "reset")]


def test_only_what_matters_is_kept_of_the_log():
    log = "6,1,5,-;audit: user ann ran x\n4,2,2000000,-;" + xid(79)[8:]
    assert kernel_log.lines_that_matter(log, 10) == [(8, "NVRM: Xid (PCI:0000:1b:00): 79, x")]


def test_the_short_form_and_a_folder_that_tells_nothing():
    result = look(log=xid(79), brief=True, fail_on="critical", node_name="g1")
    assert result["failed"] and "host" not in result
    assert result["msg"].startswith("CRITICAL: g1: On g1, the GPU at 0000:1b:00 has fallen off the bus: NVRM: Xid")
    assert "tells nothing of a host" in look()["msg"]


@given(st.data())
def test_damaged_input_gives_a_verdict(data):
    def damaged(text):
        start = data.draw(st.integers(0, len(text)))
        return text[:start] + data.draw(st.text(max_size=9)) + text[start + data.draw(st.integers(0, 40)) :]

    xml = damaged(nvidia_xml(element("remapped_rows/remapped_row_pending", "Yes"), CLEARED))
    result = look(xml, damaged("4,2,20,-;" + xid(79) + "EDAC MC0: 500 CE error on A\n"))
    assert not result["failed"] and "This check broke" not in str(result)
