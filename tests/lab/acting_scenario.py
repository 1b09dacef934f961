"""Labs with the settings under which an action could do harm."""

from __future__ import annotations

import re

from .gridengine import GridEngineLab
from .slurm import SlurmLab

_RENAMING_FILTER = """
function slurm_job_submit(job, partitions, uid)
    if job.name and string.find(job.name, "^canary") then job.name = "site-job" end
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
"""
_RISKY_SETTINGS = (
    "RebootProgram=/bin/true",
    # Cloud nodes that never finish booting. Only their partition saves power.
    "SuspendProgram=/bin/true",
    "ResumeProgram=/bin/true",
    "ResumeTimeout=3000",
    "SuspendTimeout=1",
    "PrivateData=cloud",
    "NodeName=c[1-4] State=CLOUD",
    "PartitionName=cloud Nodes=c[1-4] SuspendTime=6000",
    "PreemptType=preempt/partition_prio",
    "PreemptMode=CANCEL",
    "PartitionName=low Nodes=n[1-6] PriorityTier=0",
    "DefMemPerCPU=0",
    "JobSubmitPlugins=lua",
)


class RiskySlurm(SlurmLab):
    """It saves power, preempts, renames the test job, and gives a job all of a node's memory by default."""

    def __init__(self, suite: str, *extra_config: str, accounting: bool = False) -> None:
        super().__init__(suite, extra_config=[*_RISKY_SETTINGS, *extra_config], accounting=accounting)

    def _write_config(self) -> None:
        super()._write_config()
        self.write("/etc/slurm/job_submit.lua", _RENAMING_FILTER)

    def flags(self, node: str) -> set[str]:
        """Return the words of a node's state, as scontrol shows it."""
        return set(re.findall(r" State=(\S+)", self.run("scontrol", "show", "node", node))[0].split("+"))

    def drains(self) -> dict[str, str]:
        rows = (line.split(" ", 2) for line in self.run("sinfo", "-ahN", "-o", "%N %T %E").splitlines())
        return {node: reason for node, state, reason in rows if state.startswith(("drain", "down"))}

    def listed(self) -> list[str]:
        return self.run("squeue", "-ah", "-o", "%j").split()

    def start_job(self, name: str, node: str, *options: str, command: str = "sleep 86400") -> None:
        self.submit(name, "-w", node, "--mem=100", *(options or ("-p", "long")), command=command)
        self.wait_for_job(name, "RUNNING")

    def is_running(self, name: str) -> bool:
        return self.job_states(name) == ["RUNNING/None"]

    def reset(self) -> None:
        """Leave no job, no reservation, and no real node out of service."""
        self.run("scancel", "--user=alice")
        self.run("scancel", "--user=root")
        self.wait_for(lambda: not self.listed(), "the jobs to end")
        for name in re.findall(r"ReservationName=(\S+)", self.run("scontrol", "show", "reservation")):
            self.run("scontrol", "delete", f"reservationname={name}")
        self.wait_for(self._are_all_back, "idle nodes")

    def _are_all_back(self) -> bool:
        """A node that is in the middle of a reboot may go out of service again after a resume."""
        states = self.node_states()
        out = [node for node in self.nodes if states[node] != "idle"]
        if out:
            self.attempt("scontrol", "update", f"nodename={','.join(out)}", "state=resume")
        return not out


class RiskyCell(GridEngineLab):
    """node1 and node2 also have the queue low.q, which is subordinate to all.q."""

    def _start_scheduler(self) -> None:
        super()._start_scheduler()
        self.add_queue("low.q", "node1 node2")
        self.run("qconf", "-mattr", "queue", "subordinate_list", "low.q=1", "all.q")

    def disabled(self) -> set[str]:
        return {name for name, letters in self.queue_states().items() if "d" in letters}

    def values(self, node: str) -> str:
        return self.show_object("-se", node)["complex_values"]

    def listed(self) -> list[str]:
        return [line.split()[2] for line in self.run("qstat", "-u", "*").splitlines()[2:]]

    def start_job(self, name: str, node: str, queue: str = "all.q", command: str = "sleep 86400") -> None:
        self.submit(name, "-q", f"{queue}@{node}", command=command)
        self.wait_for_job(name, "r")

    def is_running(self, name: str) -> bool:
        return self.job_states()[name] - {"z"} == {"r"}

    def reset(self) -> None:
        self.attempt("qdel", "-u", "*")
        self.wait_for(lambda: not self.listed(), "the jobs to end")
        for switch in ("-e", "-cq", "-usq"):
            self.attempt("qmod", switch, "*")
        for name in ("hpc_drain", "hpc_hold"):
            self.attempt("qconf", "-dattr", "exechost", "complex_values", name, *self.nodes)
        self.wait_for(lambda: not any(self.queue_states().values()), "healthy queues")
