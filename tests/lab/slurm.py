"""A Slurm cluster: munged, MariaDB, slurmdbd, slurmctld and a slurmd on each node."""

from __future__ import annotations

import re
import secrets
from collections.abc import Sequence
from functools import cached_property, partial

from . import slurm_config
from .cluster import USERS, Lab
from .roots import REST_SUITES, LabError

ACCOUNTS = ("physics", "chem")


class SlurmLab(Lab):
    """Daemons: munged, mariadb, slurmdbd, slurmctld, slurmd-NODE and, with `rest`, slurmrestd.

    A line of `extra_config` replaces the default setting of the same name, or is added to slurm.conf.
    `fake_nodes` form the partition `big`. They look idle but have no slurmd, so no job can run on them.
    """

    scheduler = "slurm"
    nodes = slurm_config.NODES
    client_package = "slurm-client"
    locator = ("SLURM_CONF", "/etc/slurm/slurm.conf")
    #: Every host of the lab reaches it, and nothing outside.
    rest_url = "http://head:6820"
    #: The same slurmrestd. Through `path`, a program on the host reaches it here.
    rest_socket = "/home/bob/slurmrestd.socket"

    def __init__(
        self,
        suite: str = "bookworm",
        *,
        extra_config: Sequence[str] = (),
        accounting: bool = True,
        fake_nodes: int = 0,
        rest: bool = False,
    ) -> None:
        super().__init__(suite)
        if rest and suite not in REST_SUITES:
            raise LabError(f"slurmrestd needs the suite {' or '.join(REST_SUITES)}")
        self.rest = rest
        self.extra_config = extra_config
        self.accounting = accounting
        self.fake_nodes = fake_nodes

    @cached_property
    def version(self) -> str:
        """Slurm's release, such as 22.05.8."""
        return self.run("dpkg-query", "-Wf", "${source:Upstream-Version}", "slurmctld").rpartition("+really")[2]

    def submit(self, name: str, *options: str, user: str = "alice", command: str = "sleep 86400") -> str:
        """Submit a batch job and return its id."""
        fixed = ("--parsable", "--output=/dev/null", f"--job-name={name}")
        self.jobs[name] = self.run("sbatch", *fixed, *options, "--wrap", command, user=user).strip()
        return self.jobs[name]

    def job_states(self, name: str) -> list[str]:
        """Return STATE/REASON for each of squeue's rows of a submitted job."""
        return self.run("squeue", "-ah", "-t", "all", "-j", self.jobs[name], "-o", "%T/%r").splitlines()

    def wait_for_job(self, name: str, state: str) -> None:
        """Wait until one of a job's rows has a STATE or a STATE/REASON."""
        self.wait_for(lambda: any(row.startswith(state) for row in self.job_states(name)), f"{name!r} to be {state}")

    def node_states(self) -> dict[str, str]:
        """Return each node's state as sinfo spells it."""
        return dict(row.split() for row in self.run("sinfo", "-ahN", "-o", "%N %T").splitlines())

    def token(self, user: str = "root", lifespan_s: int = 86400) -> str:
        """Return a token for slurmrestd, without the `SLURM_JWT=` that scontrol prints before it."""
        return self.run("scontrol", "token", f"username={user}", f"lifespan={lifespan_s}").strip().partition("=")[2]

    def _start_scheduler(self) -> None:
        self._write_config()
        munged = ["setpriv", "--reuid=munge", "--regid=munge", "--clear-groups", "munged", "--foreground", "--force"]
        self._add_daemon("munged", munged, lambda: self.run("munge", "-n")).start()
        if self.accounting:
            self._start_accounting()
        self._add_daemon("slurmctld", ["slurmctld", "-D"], lambda: "UP" in self.run("scontrol", "ping")).start()
        slurmds = [
            self._add_daemon(f"slurmd-{node}", ["slurmd", "-D"], partial(self._has_registered, node), node)
            for node in self.nodes
        ]
        for slurmd in slurmds:
            slurmd.launch()
        for slurmd in slurmds:
            slurmd.wait_until_ready()
        self.wait_for(lambda: {self.node_states()[node] for node in self.nodes} == {"idle"}, "idle nodes")
        if self.rest:
            self._start_rest()

    def _start_rest(self) -> None:
        """It refuses to run as SlurmUser, takes tokens only with SLURM_JWT set, and needs `-s` without accounting."""
        as_bob = ["setpriv", "--reuid=bob", "--regid=bob", "--clear-groups", "env", "SLURM_JWT=daemon"]
        plugins = [] if self.accounting else ["-s", "slurmctld"]
        argv = [*as_bob, "slurmrestd", "-a", "rest_auth/jwt", *plugins, "0.0.0.0:6820", f"unix:{self.rest_socket}"]
        self._add_daemon("slurmrestd", argv, lambda: self.run("ss", "-Hlx", f"src = {self.rest_socket}")).start()

    def _has_registered(self, node: str) -> bool:
        listens = self.run("ss", "-Hltn", "sport = 6818", host=node)
        return bool(listens and re.search(r"SlurmdStartTime=\d", self.run("scontrol", "show", "node", node)))

    def _write_config(self) -> None:
        tokens = slurm_config.TOKENS if self.rest else ()
        main = slurm_config.slurm_conf(
            [*tokens, *self.extra_config], accounting=self.accounting, fake_nodes=self.fake_nodes
        )
        self.write("/etc/slurm/slurm.conf", main)
        self.write("/etc/slurm/gres.conf", slurm_config.GRES_CONF)
        self.write("/etc/slurm/cgroup.conf", slurm_config.cgroup_conf(self.version))
        self.write("/etc/slurm/slurmdbd.conf", slurm_config.SLURMDBD_CONF, 0o600)
        self.append("/etc/slurm/slurmdbd.conf", tokens)
        if self.rest:
            self.write(slurm_config.TOKEN_KEY, secrets.token_hex(16), 0o600)
        script = """
            install -d -o munge /run/munge
            install -d -o mysql /run/mysqld
            mkdir -p /var/spool/slurmctld /var/spool/slurmd
            for number in 0 1 2 3; do mknod -m 666 /dev/nvidia$number c 1 3; done
        """
        self.run("sh", "-ec", script)

    def _start_accounting(self) -> None:
        mariadb = ["mariadbd", *slurm_config.MARIADB_OPTIONS]
        self._add_daemon("mariadb", mariadb, lambda: self.run("mariadb-admin", "--skip-ssl", "ping")).start()
        # Without this, the client library of Debian 13 insists on TLS, and slurmdbd retries only after 5 s.
        slurmdbd = ["env", "MARIADB_TLS_DISABLE_PEER_VERIFICATION=1", "slurmdbd", "-D"]
        self._add_daemon("slurmdbd", slurmdbd, lambda: self.run("sacctmgr", "list", "cluster")).start()
        accounts = ",".join(ACCOUNTS)
        self.run("sacctmgr", "-i", "add", "cluster", slurm_config.CLUSTER)
        self.run("sacctmgr", "-i", "add", "account", accounts)
        self.run("sacctmgr", "-i", "add", "user", ",".join(USERS), f"account={accounts}", "defaultaccount=physics")
