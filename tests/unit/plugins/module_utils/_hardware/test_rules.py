"""The rules for ports, counters, mounts and processes, on made-up data."""

from unittest import mock

import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import (
    error_counts,
    fabric,
    file_systems,
    nvidia,
    processes,
    sysfs,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import kernel
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.this_host import Host
from harness.made_up_hardware import fabric_files


def ports(files):
    return fabric.read_ports(sysfs.Tree({f"/sys/class/infiniband/{path}": text for path, text in files.items()}))


def told(faults):
    return [(each["status"], each["part"]) for each in faults]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (fabric_files(["200", "200", "DOWN"]), [("critical", "port 1 of mlx5_2")]),
        (fabric_files(["200", "100", "200"]), [("warning", "port 1 of mlx5_1")]),
        (fabric_files(["INIT"]), [("critical", "port 1 of mlx5_0")]),
        ({**fabric_files(["DOWN"]), "mlx5_0/device/net/ib0/dev_port": "0"}, [("critical", "port 1 of mlx5_0")]),
        (fabric_files(["200", "DOWN"]), []),
        (fabric_files(["400", "200"]), []),
        ({**fabric_files(["400", "400", "400"]), **fabric_files(["100", "DOWN"], "MT_2", 3)}, []),
        ({**fabric_files(["200", "200", "DOWN"]), "mlx5_2/device/physfn": "0000:1a:00.0"}, []),
    ],
)
def test_a_port_is_at_fault_only_if_it_should_do_better(files, expected):
    assert told(fabric.port_faults(ports(files), ["ib0"], has_just_booted=False)) == expected
    assert all(each["status"] == "warning" for each in fabric.port_faults(ports(files), ["ib0"], has_just_booted=True))


@pytest.mark.parametrize(
    ("name", "before", "now", "is_fault"),
    [
        ("link_downed", 40, "43", True),
        ("link_downed", 40, "42", False),
        ("link_downed", None, "43", False),
        ("link_downed", None, "255", True),
        ("link_downed", 40, "N/A (no PMA)", False),
        ("symbol_error", 0, "240", True),
        ("symbol_error", 0, "239", False),
    ],
)
def test_counters_are_judged_by_their_growth(name, before, now, is_fault):
    own = ports({**fabric_files(["200"]), f"mlx5_0/ports/1/counters/{name}": now})
    assert bool(list(fabric.counter_faults(own, {"port 1 of mlx5_0": {name: before}}, 7200))) == is_fault


def test_memory_and_amd_counters():
    edac, amd = "/sys/devices/system/edac/mc/mc", "/sys/class/drm/card"
    tree = sysfs.Tree(
        {
            f"{edac}0/ue_count": "1",
            f"{edac}0/dimm2/dimm_ue_count": "1",
            f"{edac}0/dimm2/dimm_label": "A2",
            f"{edac}1/ce_count": "500",
            f"{edac}1/seconds_since_reset": "864000",
            f"{edac}2/ce_count": "500",
            f"{amd}0/device": "0000:c1:00.0",
            f"{amd}0/device/ras/gpu_vram_bad_pages": "0x01 : 0x1000 : F",
            f"{amd}1/device": "0000:c2:00.0",
            f"{amd}1/device/ras/umc_err_count": "ue: 2\nce: 0",
            f"{amd}2/device/ras/umc_err_count": "ue: 0\nce: 9",
            f"{amd}2/device/ras/gpu_vram_bad_pages": "0x1 : R",
        }
    )
    assert told(error_counts.memory_faults(tree)) == [("critical", "the DIMM A2"), ("warning", "the memory on mc2")]
    assert told(error_counts.amd_faults(tree)) == [
        ("critical", "the AMD GPU card0 (0000:c1:00)"),
        ("warning", "the AMD GPU card1 (0000:c2:00)"),
    ]


def test_only_a_gpu_with_fewer_links_than_its_like_is_at_fault():
    def faults(*links):
        text = "".join(
            f"GPU {at}: X\n" + "".join(f"\t Link 0: {word}\n" for word in own) for at, own in enumerate(links)
        )
        return told(nvidia.link_faults(text, [nvidia.Gpu(at, "a", "X", "", "", None, ()) for at in range(len(links))]))

    up, down = "25 GB/s", "<inactive>"
    assert faults([up, up], [up, down]) == [("warning", "GPU 1 (a)")]
    assert faults([up, down], [up, down], [down, down]) == []


def test_which_shared_mounts_are_looked_at():
    fstab = """
    a:/home /home/ nfs4 nofail 0 0
    a:/x /my\\040data nfs defaults
    a:/old /old nfs noauto 0 0
    a:/idle /idle nfs x-systemd.automount 0 0
    #a:/gone /gone nfs defaults 0 0
    //ann:hunter2@b/share /share cifs defaults 0 0
    /dev/sda1 / ext4 defaults 1 1
    """
    mounts = [("/home", "nfs4", "a:/home"), ("/again", "nfs4", "a:/home"), ("/net", "autofs", "map")]
    mounts += [("/net/1", "nfs", "c:/1"), ("/net/2", "nfs", "c:/2")]
    mountinfo = "".join(f"1 2 0:3 / {path} rw shared:1 - {kind} {source} rw\n" for path, kind, source in mounts)
    assert file_systems.shared_mounts(fstab, mountinfo) == [
        ("/home", "a", True),
        ("/my data", "a", True),
        ("/share", "b", True),
        ("/net/1", "c", False),
    ]


def test_strays_and_stuck_processes():
    rows = [
        (1, "init", "S", 0, 0),
        (2, "shepherd", "S", 1, 0),
        (3, "sshd", "S", 1, 0),
        (10, "job", "R", 2, 1001),
        (11, "helper", "R", 1, 1001),
        (12, "login", "R", 3, 1002),
        (13, "asleep", "S", 1, 1003),
        (14, "left", "R", 1, 1003),
        (15, "on_a_gpu", "S", 1, 1004),
        (16, "waits", "D", 1, 0),
        (17, "stuck", "D", 1, 0),
    ]
    host = mock.Mock(processes=lambda: [kernel.Process(*row, age_s=900) for row in rows], user_names=lambda _uids: {})
    with mock.patch.multiple(kernel, proc_text=lambda _path: "", asleep_s={16: 2, 17: 400}.get):
        assert processes.survey(host, ["shepherd"], {15}) == (
            True,
            ["stuck 17 in ?"],
            ["left 14 of 1003", "on_a_gpu 15 of 1004"],
        )
        assert processes.survey(host, [], {15}).strays == []


@pytest.mark.parametrize(("pending", "hangs"), [("0000000000000100", True), ("0000000000000000", False)])
def test_a_look_that_outlived_its_kill_is_known_again(pending, hangs):
    files = {"7/status": f"ShdPnd:\t{pending}\n", "7/cmdline": "/usr/bin/nvidia-smi\0-q\0-x\0"}
    with mock.patch.multiple(
        kernel, proc_text=files.get, processes=lambda: [kernel.Process(7, "nvidia-smi", "D", 1, 0, 99)]
    ):
        host = Host([], 5)
        assert (host.still_hangs(["/bin/nvidia-smi", "-q", "-x"]), host.still_hangs(["/bin/other"])) == (hangs, False)
