"""An HTCondor pool with two schedds: head and sub2. n1 and g1 are partitionable, and n2 has four static slots."""

import secrets
from collections.abc import Sequence

from .cluster import Lab
from .roots import HTCONDOR
from .sandbox import HEAD

# HTCondor's tools don't find a host whose name has no dot.
DOMAIN = "pool.test"
SAFE_DRAINS = (
    "ENABLE_PERSISTENT_CONFIG = true",
    "PERSISTENT_CONFIG_DIR = $(LOCAL_DIR)/persistent",
    "STARTD.SETTABLE_ATTRS_ADMINISTRATOR = HpcDrain",
    "STARTD_ATTRS = $(STARTD_ATTRS) HpcDrain",
    "START = ($(START)) && (MY.HpcDrain =?= undefined)",
)
_FOLDERS = ("run", "log", "lock", "spool", "execute")
_EVERYWHERE = {
    "CONDOR_HOST": f"{HEAD}.{DOMAIN}",
    "COLLECTOR_NAME": "lab",
    **dict.fromkeys(("UID_DOMAIN", "FILESYSTEM_DOMAIN"), DOMAIN),
    "LOCAL_DIR": "/srv/$(HOSTNAME)",
    **{name.upper(): f"$(LOCAL_DIR)/{name}" for name in _FOLDERS},
    "LOCAL_CONFIG_FILE": "/etc/condor/of-$(HOSTNAME)",
    "FS_LOCAL_DIR": "/var/tmp",
    "SEC_DEFAULT_AUTHENTICATION_METHODS": "FS, IDTOKENS",
    # With these on, the daemons would change the machine's kernel settings, make cgroups, or call out.
    **dict.fromkeys(("ENABLE_KERNEL_TUNING", "DISCARD_SESSION_KEYRING_ON_STARTUP", "ENABLE_URL_TRANSFERS"), "false"),
    **dict.fromkeys(("CONDOR_DEVELOPERS", "CONDOR_DEVELOPERS_COLLECTOR"), "NONE"),
    **dict.fromkeys(("BASE_CGROUP", "FILETRANSFER_PLUGINS", "DOCKER", "SINGULARITY", "MOUNT_UNDER_SCRATCH"), ""),
    **dict.fromkeys(("MAIL", "SENDMAIL"), "/bin/true"),
    **dict.fromkeys(("ENABLE_IPV6", "RUNBENCHMARKS"), "false"),
    **dict.fromkeys(("NEGOTIATOR_MIN_INTERVAL", "NEGOTIATOR_CYCLE_DELAY", "SCHEDD_MIN_INTERVAL"), "1"),
    "NEGOTIATOR_INTERVAL": "3",
    "UPDATE_INTERVAL": "10",
    # A daemon that a test kills stays dead.
    "MASTER_BACKOFF_CONSTANT": "3600",
    "PERIODIC_EXPR_INTERVAL": "2",
}
_ONE_LARGE_SLOT = {"NUM_CPUS": "8", "MEMORY": "16000", "SLOT_TYPE_1": "100%", "NUM_SLOTS_TYPE_1": "1"}
_OF_HOSTS = {
    HEAD: {"DAEMON_LIST": "MASTER COLLECTOR NEGOTIATOR SCHEDD"},
    "sub2": {"DAEMON_LIST": "MASTER SCHEDD"},
    "n1": {**_ONE_LARGE_SLOT, "SLOT_TYPE_1_PARTITIONABLE": "true"},
    "n2": {
        "NUM_CPUS": "4",
        "MEMORY": "8000",
        "SLOT_TYPE_1": "1/4",
        "NUM_SLOTS_TYPE_1": "4",
        "SLOT_TYPE_1_PARTITIONABLE": "false",
    },
    "g1": {**_ONE_LARGE_SLOT, "SLOT_TYPE_1_PARTITIONABLE": "true", "MACHINE_RESOURCE_GPUs": "GPU-a GPU-b GPU-c"},
}


def _lines(settings: dict[str, str]) -> str:
    return "".join(f"{name} = {value}\n" for name, value in settings.items())


class HtcondorLab(Lab):
    scheduler = "htcondor"
    nodes = ("n1", "n2", "g1")
    client_package = "condor"
    locator = ("CONDOR_CONFIG", "/etc/condor/condor_config")
    packages = HTCONDOR

    def __init__(self, *, extra_config: Sequence[str] = SAFE_DRAINS) -> None:
        super().__init__("trixie")
        self.extra_config = extra_config

    def submit(
        self,
        name: str,
        *lines: str,
        user: str = "alice",
        command: str = "sleep 86400",
        host: str = HEAD,
        count: int = 1,
    ) -> str:
        """`lines` are added to the job's description. Returns the full id of its first task."""
        self.write(f"/var/tmp/job-{name}", f"#!/bin/sh\n{command}\n", 0o755)
        fixed = (
            f"executable = /var/tmp/job-{name}",
            "transfer_executable = false",
            "initialdir = /",
            f"batch_name = {name}",
        )
        told = self.run(
            "condor_submit", "-terse", "-", user=user, host=host, stdin="\n".join([*fixed, *lines, f"queue {count}\n"])
        )
        self.jobs[name] = f"{told.split()[0].partition('.')[0]}.0.{host}.{DOMAIN}"
        return self.jobs[name]

    def about(self, name: str, *command: str) -> str:
        """Run a command of HTCondor on the job's cluster."""
        number, _task, schedd = self.jobs[name].split(".", 2)
        return self.run(command[0], "-name", schedd, number, *command[1:])

    def wait_for_job(self, name: str, status: int) -> None:
        self.wait_for(
            lambda: str(status) in self.about(name, "condor_q", "-af", "JobStatus").split(), f"{name} to be {status}"
        )

    def wait_for_end(self, name: str) -> None:
        self.wait_for(lambda: self.about(name, "condor_history", "-af", "JobStatus"), f"{name} to end")

    def signal(self, host: str, daemon: str, name: str) -> None:
        self.run("sh", "-c", f"pkill -{name} --ns $$ --nslist uts -f '^condor_{daemon}'", host=host)

    def reconfigure(self, *lines: str) -> None:
        """Make these the further settings of every host."""
        self.write("/etc/condor/config.d/90-changed", "".join(f"{line}\n" for line in lines))
        for host in _OF_HOSTS:
            self.signal(host, "master", "HUP")

    def restart(self, host: str) -> None:
        self.attempt("sh", "-c", "pkill -KILL --ns $$ --nslist uts -f '^condor_'", host=host)
        self.run("condor_master", host=host)

    def wait_until_whole(self) -> None:
        def is_whole() -> bool:
            direct = [(HEAD, "-schedd"), ("sub2", "-schedd"), (HEAD, "-negotiator"), *((name,) for name in self.nodes)]
            return all(
                self.run("condor_status", *kind, "-direct", f"{host}.{DOMAIN}", "-af", "Name") for host, *kind in direct
            )

        self.wait_for(is_whole, "the pool's daemons")

    def _start_scheduler(self) -> None:
        self.add_host("sub2")
        rows = (line.split() for line in self.path("/etc/hosts").read_text().splitlines()[1:])
        self.write(
            "/etc/hosts", "127.0.0.1 localhost\n" + "".join(f"{at} {name}.{DOMAIN} {name}\n" for at, name in rows)
        )
        self.write(
            "/etc/condor/config.d/50-lab", _lines(_EVERYWHERE) + "".join(f"{line}\n" for line in self.extra_config)
        )
        self.write("/etc/condor/passwords.d/POOL", secrets.token_hex(32), 0o600)
        for host, settings in _OF_HOSTS.items():
            self.write(f"/etc/condor/of-{host}", _lines({"DAEMON_LIST": "MASTER STARTD", **settings}))
            self.run("install", "-d", "-o", "condor", "-g", "condor", *(f"/srv/{host}/{name}" for name in _FOLDERS))
            self.run("mkdir", f"/srv/{host}/persistent")
        self.run("mount", "-o", "bind,ro", "/proc/sys", "/proc/sys")
        self.write(
            "/etc/condor/tokens.d/daemons", self.run("condor_token_create", "-identity", f"condor@{DOMAIN}"), 0o600
        )
        self.run("condor_master")
        self.wait_for(lambda: self.run("condor_status", "-collector", "-af", "Name"), "the collector")
        for host in list(_OF_HOSTS)[1:]:
            self.run("condor_master", host=host)
        self.wait_until_whole()
        self.wait_for(lambda: len(self.run("condor_status", "-af", "Name").split()) == 6, "the slots")
