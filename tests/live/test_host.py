"""Each host check fires and stays quiet. The module runs inside the lab, as it would on a node."""

import re

import pytest

from harness.direct import run_module, statuses
from harness.drill import inside
from lab.gridengine import GridEngineLab
from lab.slurm import SlurmLab

ALONE = ["host", "!min", "!scheduler"]
SMALL_HOST = (
    "import os; real = os.sysconf; os.sysconf = lambda name: 2 if 'PAGES' in name or 'PROC' in name else real(name)"
)
OTHER_MUNGED = (
    " ".join(f"--{name}-file=/run/other/{name}" for name in ("key", "pid", "log", "seed")) + " -S /run/other/socket"
)
READ_ONLY, REMOUNT = 1, 32
SPOOL = "/var/spool/slurmd/n2"


@pytest.fixture(scope="module")
def host_lab(suite):
    with SlurmLab(suite, accounting=False) as lab:
        yield lab


@pytest.fixture(scope="module")
def host_cell():
    with GridEngineLab("trixie") as lab:
        lab.add_host("login")
        yield lab


def look(lab, host, user=None, **arguments):
    return inside(lab, "hpc_diag", host=host, user=user, **{"gather_subset": ["min"], **arguments})


def mount(lab, path, options="", flags=0):
    """Debian 12's lab has no mount command."""
    call = f"mount(b'none', b'{path}', b'tmpfs', ctypes.c_ulong({flags}), b'{options}')"
    lab.run("python3", "-c", f"import ctypes; assert not ctypes.CDLL(None).{call}")


def found(result):
    return {row["check"]: row["message"] for row in result["health"]["findings"] if row["check"].startswith("host_")}


def passed(result):
    return {check[5:] for check in result["health"]["passed"] if check.startswith("host_")}


def test_healthy_slurm_hosts_have_no_finding(host_lab):
    lab = host_lab
    lab.add_host("login")
    everywhere = {"auth", "clock", "config", "disk", "processes"}
    for host, roles, own in (
        ("head", ["controller"], {"disk"}),
        ("login", [], set()),
        ("n1", ["node"], {"disk", "daemon"}),
        ("g1", ["node"], {"daemon", "hardware"}),
    ):
        for user in (None, "alice"):
            result = look(lab, host, user)
            assert (result["host"]["roles"], found(result), passed(result)) == (roles, {}, everywhere | own), host


def test_a_look_costs_the_controller_two_requests(host_lab):
    def requests():
        table = host_lab.run("sdiag").partition("by message type")[2].partition("by user")[0]
        return sum(
            int(n)
            for name, n in re.findall(r"(\w+) +\( *\d+\) count:(\d+)", table)
            if name != "REQUEST_STATS_INFO" and "REGISTR" not in name
        )

    before = requests()
    assert look(host_lab, "n1", gather_subset=ALONE)["health"]["status"] == "ok"
    assert requests() - before == 2
    assert look(host_lab, "n1", gather_subset=["min", "!host"])["host"] is None


def test_a_dead_or_hung_slurmd_is_found_and_replayed(host_lab, tmp_path):
    lab, slurmd = host_lab, host_lab.daemons["slurmd-n3"]
    slurmd.pause()
    assert found(look(lab, "n3", timeout=2)) == {"host_daemon": "On n3, slurmd runs but does not answer"}
    slurmd.resume()
    slurmd.kill()
    result = look(lab, "n3", "alice", record="/var/tmp/dead")
    waived = look(lab, "n3", policy={"waivers": [{"nodes": "n[3-4]"}]})
    slurmd.start()
    assert (result["health"]["status"], found(result)) == ("critical", {"host_daemon": "On n3, slurmd is not running"})
    assert run_module("hpc_diag", replay=lab.path("/var/tmp/dead"), gather_subset=["min"])["host"] == result["host"]
    assert (waived["health"]["status"], len(waived["health"]["waived"])) == ("ok", 1)


def test_a_host_is_read_while_the_controller_hangs(host_lab):
    host_lab.daemons["slurmctld"].pause()
    result = look(host_lab, "n1", timeout=2, policy={"expect": {"mounts": ["/proc", "/etc"]}})
    host_lab.daemons["slurmctld"].resume()
    assert result["scheduler"]["reachable"] is False
    assert (passed(result), found(result)) == (
        {"auth", "daemon", "disk", "processes"},
        {"host_mounts": "On n1, /etc is not mounted"},
    )
    assert result["host"]["skipped"]["clock"] == "It needs an answer from the scheduler's controller."


def test_disks_that_take_no_more(host_lab):
    lab, seen = host_lab, []
    mount(lab, SPOOL, "size=1m,nr_inodes=8")
    for script in (
        "true",
        "head -c 2m /dev/zero > big",
        "rm big; touch 1 2 3 4 5 6 7 8",
        "rm ?",
    ):
        lab.attempt("sh", "-c", f"cd {SPOOL}; {script}")
        if script == "rm ?":
            mount(lab, SPOOL, flags=REMOUNT | READ_ONLY)
        seen.append(found(look(lab, "n2", "alice")).get("host_disk", "").partition(f"{SPOOL} ")[2])
    lab.run("python3", "-c", f"import ctypes; assert not ctypes.CDLL(None).umount(b'{SPOOL}')")
    assert seen == ["", "is full", "has no inodes left", "is read-only"]


def test_what_a_user_may_not_read_is_skipped_with_its_reason(host_lab):
    host_lab.run("chmod", "700", "/var/spool/slurmd")
    result = look(host_lab, "n2", "alice", policy={"expect": {"mounts": [SPOOL]}})
    host_lab.run("chmod", "755", "/var/spool/slurmd")
    assert found(result) == {}
    assert {"host_disk", "host_mounts"} <= set(result["health"]["skipped"])
    assert result["host"]["skipped"]["disk"] == f"{SPOOL} can't be read: Permission denied."


def test_another_configuration_and_missing_hardware(host_lab):
    lab = host_lab
    text = lab.path("/etc/slurm/slurm.conf").read_text()
    lab.write("/etc/slurm/slurm.conf", text.replace("SlurmdParameters=config_overrides\n", ""))
    lab.daemons["slurmctld"].restart()
    lab.append("/etc/slurm/slurm.conf", ["# A comment is enough."])
    lab.run("mv", "/dev/nvidia2", "/dev/gone")
    result = inside(lab, "hpc_diag", host="g1", gather_subset=["min"], before=SMALL_HOST)
    lab.run("mv", "/dev/gone", "/dev/nvidia2")
    lab.write("/etc/slurm/slurm.conf", text)
    lab.daemons["slurmctld"].restart()
    assert statuses(result["health"])["host_config"] == "warning"
    assert [row["message"] for row in result["health"]["findings"] if row["check"] == "host_hardware"] == [
        "On g1, the GPU devices /dev/nvidia2 are missing",
        "On g1, only 2 of the 8 configured CPUs are there",
        "On g1, there is less memory than the configured 16000 MiB",
    ]


def test_a_wrong_clock(host_lab):
    """Namespaces share the clock, so it is wrong only for the module."""
    for offset, status in ((100, None), (-200, "warning"), (400, "critical")):
        result = look(host_lab, "n1", before=f"import time; real = time.time; time.time = lambda: real() + {offset}")
        assert statuses(result["health"]).get("host_clock") == status


def test_a_host_without_slurm_conf(host_lab):
    lab = host_lab
    lab.append("/etc/slurm/slurm.conf", ["SlurmctldParameters=enable_configless"])
    lab.daemons["slurmctld"].restart()
    lab.run("mv", "/etc/slurm", "/etc/elsewhere")
    result = look(lab, "n1", before="import os; os.environ['SLURM_CONF_SERVER'] = 'head'")
    lab.run("mv", "/etc/elsewhere", "/etc/slurm")
    assert (found(result), passed(result)) == ({}, {"auth", "clock", "daemon", "disk", "processes"})


def test_several_daemons_on_one_machine(host_lab):
    lab = host_lab
    lab.add_host("multi")
    lab.append("/etc/slurm/slurm.conf", ["NodeName=m[1-2] NodeHostname=multi Port=[7001-7002]"])
    lab.daemons["slurmctld"].restart()
    lab.run("slurmd", "-N", "m1", host="multi")
    one_dead = {"host_daemon": "On multi, slurmd of m2 is not running"}
    lab.wait_for(lambda: look(lab, "multi")["host"]["daemons"][0]["state"] == "up", "m1")
    assert found(look(lab, "multi")) == one_dead
    assert found(look(lab, "multi", node_name="m1")) == {}


def test_a_munged_with_another_key(host_lab):
    lab = host_lab
    lab.run("sh", "-ec", f"mkdir /run/other; cd /run/other; mungekey -c -k key; munged --force {OTHER_MUNGED}")
    lab.write(
        "/run/other/slurm.conf", lab.path("/etc/slurm/slurm.conf").read_text() + "AuthInfo=socket=/run/other/socket\n"
    )
    for subset in (["min"], ALONE):
        result = look(
            lab, "n1", gather_subset=subset, before="import os; os.environ['SLURM_CONF'] = '/run/other/slurm.conf'"
        )
        assert list(found(result)) == ["host_auth"], result


def test_a_dead_munged(host_lab):
    """It comes last, since it leaves the lab without one."""
    host_lab.daemons["munged"].kill()
    result = look(host_lab, "n1", gather_subset=ALONE)
    assert list(found(result)) == ["host_auth"]
    assert "munge.socket" in found(result)["host_auth"]


def test_grid_engine_hosts(host_cell):
    lab, execd = host_cell, host_cell.daemons["execd-node2"]
    for host, roles, own in (
        ("head", ["controller"], {"disk"}),
        ("login", [], set()),
        ("node1", ["node"], {"disk", "daemon"}),
    ):
        for user in (None, "alice"):
            result = look(lab, host, user)
            assert (result["host"]["roles"], found(result), passed(result)) == (
                roles,
                {},
                own | {"disk", "processes"},
            ), (host, result["host"])
    execd.pause()
    assert found(look(lab, "node2", timeout=3)) == {"host_daemon": "On node2, sge_execd runs but does not answer"}
    execd.resume()
    execd.kill()
    dead = {"host_daemon": "On node2, sge_execd is not running"}
    assert found(look(lab, "node2")) == dead
    lab.daemons["qmaster"].kill()
    spool = look(lab, "head")["host"]["folders"][0]["path"]
    mount(lab, spool, flags=READ_ONLY)
    assert (found(look(lab, "node2")), found(look(lab, "node1"))) == (dead, {})
    assert found(look(lab, "head")) == {"host_disk": f"On head, the scheduler's state folder {spool} is read-only"}
