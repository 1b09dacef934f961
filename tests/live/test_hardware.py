"""The checks of the hardware in a lab, with a stand-in for nvidia-smi and made-up ports under /sys."""

import re

import pytest
import yaml

from harness.direct import run_module
from harness.drill import inside
from harness.made_up_hardware import element, fabric_files, nvidia_xml
from lab.sandbox import CHECKOUT
from lab.slurm import SlurmLab

NODES = [f"n{number}" for number in range(1, 7)]
NEEDS_A_RESET = element("gpu_recovery_action", "Reset")
# The lab's hosts share their mounts, so each Python that root starts takes a namespace with its own host's ports.
OWN_PORTS = (
    "import ctypes, os; c = ctypes.CDLL(None); c.unshare(0x20000) or c.mount("
    "b'/var/tmp/own/' + os.uname()[1].encode(), b'/sys/class/infiniband', None, ctypes.c_ulong(4096), None)\n"
)
# Nobody reads the descriptor, so the file system never answers. It ends with the process.
SILENT_MOUNT = """
import ctypes, os
c = ctypes.CDLL(None)
os.path.exists("/dev/fuse") or os.mknod("/dev/fuse", 0o20600, os.makedev(10, 229))
options = b"fd=%d,rootmode=40000,user_id=0,group_id=0" % os.open("/dev/fuse", os.O_RDWR)
assert not c.mount(b"silent", b"/mnt", b"fuse", ctypes.c_ulong(0), options)
"""


class HardwareLab(SlurmLab):
    def equip(self, host, gpu="", rate="200", script=None):
        self.write(f"/var/tmp/gpus/{host}.xml", nvidia_xml("", gpu))
        self.write(f"/var/tmp/gpus/{host}", script or f'[ "$1" = nvlink ] || cat /var/tmp/gpus/{host}.xml')
        for path, text in fabric_files([rate]).items():
            self.write(f"/var/tmp/own/{host}/{path}", text)


@pytest.fixture(scope="module")
def shared_lab():
    with HardwareLab("trixie", accounting=False) as lab:
        lab.run("mkdir", "/sys/class/infiniband")
        lab.write("/usr/lib/python3/dist-packages/own_ports.pth", OWN_PORTS)
        lab.write("/usr/local/bin/nvidia-smi", '#!/bin/sh\n. "/var/tmp/gpus/$(uname -n)"\n', 0o755)
        yield lab


@pytest.fixture
def lab(shared_lab):
    for host in ("head", "g1", *NODES):
        shared_lab.equip(host)
    shared_lab.write("/etc/fstab", "")
    return shared_lab


def found(result):
    return [(row["check"], row["status"], row["message"].partition(", ")[2]) for row in result["health"]["findings"]]


def test_the_gate_drains_a_sick_gpu_warns_of_a_slow_port_and_passes_two_halves(ansible, lab):
    def gate():
        settings = {"health_check_drain": True, "health_check_drain_max_percent": 50, "health_check_fail_on": "never"}
        show = {"ansible.builtin.debug": {"msg": "{{ health_check_result }}"}, "run_once": True}
        play = {"hosts": "all", "gather_facts": False, "vars": settings, "roles": ["hpc.scheduler.health_check"]}
        hosts = {name: lab.local_vars(host=name) for name in ("head", *NODES)}
        run = ansible.playbook([{**play, "tasks": [show]}], hosts=hosts)
        assert run.returncode == 0, run
        findings = run.results()[-1]["msg"]["findings"]
        drained = lab.run("sinfo", "-hR", "-o", "%N %E").strip()
        return [(row["check"], row["status"], row["hostlist"]) for row in findings if row["hostlist"]], drained

    lab.equip("n2", gpu=NEEDS_A_RESET)
    lab.equip("n5", rate="100")
    assert gate() == ([("host_gpu", "critical", "n2"), ("host_outlier", "warning", "n5")], "n2 health_check: host_gpu")
    for name in NODES:
        lab.equip(name, rate="100" if name > "n3" else "200")
    assert gate() == ([], "")


def test_the_example_for_a_fleet_finds_a_sick_gpu_and_drains_nothing(ansible, lab, tmp_path):
    lab.equip("n2", gpu=NEEDS_A_RESET)
    hosts = {name: lab.local_vars(host=name) for name in ("head", "n1", "n2")}
    run = ansible.playbook(
        str(CHECKOUT / "examples/gpu-fleet.yml"), f"-ehealth_check_report_dir={tmp_path}", hosts=hosts
    )
    assert run.returncode == 2 and "CRITICAL: host_gpu" in run.stdout, run
    assert "n2" in (tmp_path / "lab.md").read_text() and lab.run("sinfo", "-hR") == ""


def test_the_manuals_recipes_choose_the_nodes_to_reboot_and_run_a_sites_check(ansible, lab):
    (nhc,) = re.findall(r"(?s)```yaml\n(.*?)```", (CHECKOUT / "docs/hosts.md").read_text())
    reboots = (CHECKOUT / "examples/reboot-sick-nodes.yml").read_text()
    lab.equip("n2", gpu=NEEDS_A_RESET)
    lab.equip("n3", gpu=element("remapped_rows", element("remapped_row_failure", "Yes")))
    lab.equip("n4", gpu=NEEDS_A_RESET)
    lab.run("scontrol", "update", "nodename=n[2-3]", "state=drain", "reason=health_check: host_gpu")
    plays = yaml.safe_load(reboots.replace("reboot:", 'command: "touch /var/tmp/rebooted-{{ inventory_hostname }}"'))
    run = ansible.playbook(plays, hosts={name: lab.local_vars(host=name) for name in ("head", "n2", "n3", "n4")})
    lab.run("scontrol", "update", "nodename=n[2-3]", "state=resume")
    assert run.returncode == 0 and lab.run("sh", "-c", "cd /var/tmp; echo rebooted-*") == "rebooted-n2\n", run

    lab.write("/usr/sbin/nhc", '#!/bin/sh\necho "ERROR: nhc: bad with $1"; exit 1\n', 0o755)
    result = inside(lab, "host_info", host="n1", policy=yaml.safe_load(nhc)["health_check_policy"])
    message = "the command nhc failed with exit status 1: ERROR: nhc: bad with MARK_OFFLINE=0"
    assert found(result) == [("host_command", "critical", message)]


def test_what_hangs_is_found_holds_up_nothing_else_and_leaves_no_process(lab):
    lab.equip("n1", script="exec sleep 7777")
    lab.write("/etc/fstab", "files:/a /mnt nfs defaults 0 0\nfiles:/b /srv nfs nofail 0 0\n")
    result = inside(lab, "host_info", host="n1", before=SILENT_MOUNT, timeout=3)
    assert {message for _check, _status, message in found(result)} == {
        "/mnt of the server files does not answer: statvfs hangs",
        "/srv of the server files is not mounted: /etc/fstab has it",
        "the NVIDIA driver hangs: nvidia-smi gives no answer",
    }
    assert {"host_daemon", "host_fabric", "host_disk"} < set(result["health"]["passed"])
    assert lab.attempt("sh", "-c", "grep -la '777[7]\\|statvf[s]' /proc/[0-9]*/cmdline").stdout == ""


def test_a_missing_driver_matters_only_on_a_node_with_gpus(lab):
    for host in ("n1", "g1"):
        lab.equip(host, script='echo "NVIDIA-SMI has failed because it couldn\'t communicate"; exit 9')
    assert found(inside(lab, "host_info", host="n1")) == []
    assert [row[:2] for row in found(inside(lab, "host_info", host="g1"))] == [("host_gpu", "critical")]


def test_a_flapping_port_and_the_kernels_log_are_recorded_without_what_is_private(lab):
    counter = "/var/tmp/own/n1/mlx5_0/ports/1/counters/link_downed"
    lab.run("sh", "-c", "rm -f /dev/shm/hpc-scheduler-*")
    lab.write(counter, "20")
    assert found(inside(lab, "host_info", host="n1")) == []
    lab.write(counter, "23")
    now = int(float(lab.run("cat", "/proc/uptime").split()[0]) * 1e6)
    lab.write(
        "/dev/kmsg", f"6,1,{now},-;a secret\n4,2,{now},-;NVRM: Xid (PCI:0000:1b:00): 79, name=secret, gone\n", 0o600
    )
    result = inside(lab, "host_info", host="n1", record="/var/tmp/sick")
    plain = inside(lab, "host_info", host="n1", user="alice")
    lab.run("rm", "/dev/kmsg", counter)
    assert [row[:2] for row in found(result)] == [("host_gpu", "critical"), ("host_fabric", "warning")]
    assert "become: true" in plain["host"]["skipped"]["kernel"]
    assert run_module("host_info", replay=lab.path("/var/tmp/sick"))["host"] == result["host"]
    kept = "".join(file.read_text() for file in lab.path("/var/tmp/sick").iterdir())
    assert "secret" not in kept and "1650000000001" not in kept


def test_a_full_folder_of_the_system(lab):
    small = (
        "import ctypes; assert not ctypes.CDLL(None).mount(b'x', b'/dev/shm', b'tmpfs', ctypes.c_ulong(0), b'size=1m')"
    )
    for size, expected in ((900, []), (990, ["warning"]), (1024, ["critical"])):
        fill = f"{small}; f = open('/dev/shm/x', 'wb'); f.write(bytes({size} * 1024)); f.close()"
        assert [row[1] for row in found(inside(lab, "host_info", host="n1", before=fill))] == expected
