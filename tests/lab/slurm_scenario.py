"""Put a fresh Slurm lab into a known state: mixed, or heavily loaded."""

from __future__ import annotations

import itertools

from .slurm import ACCOUNTS, SlurmLab

#: Names of held jobs that try to pass for structure. The surrogates stand for the bytes FF and FE.
HOSTILE_JOB_NAMES = ("pi|pe", "new\nline", "x JobState=RUNNING State=IDLE", "{{ 6*7 }}", "bad\udcff\udcfebytes")

NODE_REASONS = {
    "n3": "bad|dimm State=IDLE slot 3",
    "n4": "{{ 6*7 }} bad\udcff\udcfebytes",
    "n5": "power\nsupply",
}

#: What sinfo says of each node once `make_mixed` returns; 24.11 may append "-" (planned).
#: n2 holds only the suspended job's memory, which is `idle` on 22.05 and `mixed` on 24.11.
NODE_STATES = {
    "n1": "mixed",
    "n3": "draining",
    "n4": "drained",
    "n5": "down",
    "n6": "maint",
    "g1": "mixed",
    "g2": "idle",
}

#: A STATE or STATE/REASON that squeue shows for each job once `make_mixed` returns.
JOB_STATES = {
    "completed": "COMPLETED",
    "failed": "FAILED",
    "cancelled": "CANCELLED",
    "running": "RUNNING",
    "on_draining": "RUNNING",
    "gpu": "RUNNING",
    "suspended": "SUSPENDED",
    "throttled_array": "PENDING/JobArrayTaskLimit",
    "stepped_array": "PENDING/JobHeldUser",
    "held": "PENDING/JobHeldUser",
    "admin_held": "PENDING/JobHeldAdmin",
    "dependent": "PENDING/Dependency",
    "never": "PENDING/DependencyNeverSatisfied",
    "begin": "PENDING/BeginTime",
    "heterogeneous": "PENDING",
    "multi_partition": "PENDING",
    **dict.fromkeys(HOSTILE_JOB_NAMES, "PENDING/JobHeldUser"),
}

_SPLIT_BATCH = 5000


def make_mixed(lab: SlurmLab) -> None:
    """Create every job of JOB_STATES and node state of NODE_STATES. `lab.jobs` then gives the ids."""
    _start_jobs(lab)
    _queue_jobs(lab)
    for node, state in (("n3", "drain"), ("n4", "drain"), ("n5", "down")):
        lab.run("scontrol", "update", f"nodename={node}", f"state={state}", f"reason={NODE_REASONS[node]}")
    reservation = ("reservationname=maintenance", "users=root", "starttime=now", "duration=1-0", "flags=maint")
    lab.run("scontrol", "create", "reservation", *reservation, "nodes=n6")
    for name, state in JOB_STATES.items():
        lab.wait_for_job(name, state)
    lab.wait_for(lambda: lab.node_states()["n6"].startswith("maint"), "the reservation to begin")


def _start_jobs(lab: SlurmLab) -> None:
    lab.submit("completed", "-w", "n1", "-A", "physics", command="sleep 1")
    lab.submit("failed", "-w", "n1", "-A", "chem", user="bob", command="exit 3")
    lab.submit("running", "-w", "n1", "-A", "physics", "-c2", "--mem=2G", "-t", "1-0")
    lab.submit("on_draining", "-w", "n3", "-A", "chem", "-t", "1-0", user="bob")
    lab.submit("gpu", "-p", "gpu", "-A", "chem", "--gres=gpu:a100:1", "-c2", "--mem=4G", "-t", "1-0", user="bob")
    lab.submit("suspended", "-w", "n2", "-t", "1-0")
    lab.submit("throttled_array", "-w", "n1", "--array=1-10%2", "-t", "1-0")
    for name in ("running", "on_draining", "gpu", "suspended"):
        lab.wait_for_job(name, "RUNNING")
    lab.wait_for(lambda: lab.job_states("throttled_array").count("RUNNING/None") == 2, "two array tasks")
    lab.run("scontrol", "suspend", lab.jobs["suspended"])


def _queue_jobs(lab: SlurmLab) -> None:
    lab.submit("held", "--hold")
    lab.run("scontrol", "hold", lab.submit("admin_held", "--begin=now+1day", user="bob"))
    lab.submit("dependent", f"--dependency=afterok:{lab.jobs['running']}")
    lab.submit("never", f"--dependency=afterok:{lab.jobs['failed']}", user="bob")
    lab.submit("begin", "--begin=now+1day")
    lab.submit("stepped_array", "--hold", "--array=3-28:5", user="bob")
    lab.submit("heterogeneous", "--hold", "-n1", ":", "-n1", "-p", "gpu")
    lab.submit("multi_partition", "-p", "batch,debug", "-w", "n1", "--exclusive", "-t", "10", user="bob")
    lab.run("scancel", lab.submit("cancelled", "--hold"))
    for name in HOSTILE_JOB_NAMES:
        lab.submit(name, "--hold", f"--comment={name}", user="bob")


def load_associations(lab: SlurmLab, *, accounts: int, users: int) -> None:
    """Put each of `users` users into each of `accounts` new accounts, and into the usual ones."""
    projects = [f"project{number:03}" for number in range(accounts)]
    names = [f"user{number:03}" for number in range(1, users + 1)]
    lab.add_users(names)
    lab.run("sacctmgr", "-i", "add", "account", ",".join(projects))
    for first in range(0, users, 10):
        lab.run(
            "sacctmgr",
            "-i",
            "add",
            "user",
            ",".join(names[first : first + 10]),
            f"account={','.join([*ACCOUNTS, *projects])}",
        )


def load_jobs(lab: SlurmLab, count: int, *, users: int = 10) -> None:
    """Add `count` pending job records, spread over users, accounts, partitions and reasons.

    sbatch makes a few dozen jobs a second. Changing tasks of an array gives each a record of its own far
    faster, provided that the change leaves at least one task out.
    """
    names = [f"user{number:03}" for number in range(1, users + 1)]
    lab.add_users(names)
    partitions = ["batch", "long", "gpu", *(["big"] if lab.fake_nodes else [])]
    anchor = lab.submit("load_anchor", "--hold")
    reasons = ["--hold", "--begin=now+7days", f"--dependency=afterok:{anchor}"]
    kinds = list(itertools.product(partitions, reasons, names))
    share, extra = divmod(count - 1, len(kinds))
    for index, (partition, reason, user) in enumerate(kinds):
        size = share + (index < extra)
        if not size:
            break
        account = ACCOUNTS[index % len(ACCOUNTS)]
        job = lab.submit(f"load{index}", reason, "-p", partition, "-A", account, "-t60", f"-a0-{size}", user=user)
        for first in range(0, size, _SPLIT_BATCH):
            tasks = f"{first}-{min(first + _SPLIT_BATCH, size) - 1}"
            lab.run("scontrol", "update", f"jobid={job}_[{tasks}]", "comment=load")
        # While the spare task is pending, squeue folds the others into its row.
        lab.run("scancel", f"{job}_{size}")
    # Reasons appear with the scheduler's next pass.
    lab.wait_for(lambda: "None" not in lab.run("squeue", "-h", "-o", "%r").split(), "pending reasons")
