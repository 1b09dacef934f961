"""Make jobs wait in a fresh lab, each for another cause. The job's name says which."""

from __future__ import annotations

from .gridengine import GridEngineLab
from .slurm import SlurmLab

#: For SlurmLab's `extra_config`.
SLURM_SETTINGS = (
    "AccountingStorageEnforce=associations,limits,qos",
    "Licenses=solver:3,viewer:10",
    "PartitionName=capped Nodes=n[1-2]",
    "PartitionName=closed Nodes=n1 State=DOWN",
    "PartitionName=one Nodes=n4",
)

#: How squeue's reason for each job begins once `make_slurm_jobs_wait` returns.
SLURM_REASONS = {
    "user_cpus": "QOSMaxCpuPerUserLimit",
    "parent_jobs": "AssocGrpJobsLimit",
    "inherited_jobs": "AssocMaxJobsLimit",
    "partition_qos": "QOSGrpMemLimit",
    "gpus": "QOSMaxGRESPerUser",
    "too_long": "QOSMaxWallDurationPerJobLimit",
    "budget": "AssocGrpCPURunMinutesLimit",
    "license": "Licenses",
    "drained": "ReqNodeNotAvail",
    "maintenance": "ReqNodeNotAvail",
    "reserved": "Reservation",
    "first": "Resources",
    "second": "Priority",
    "dependent": "Dependency",
    "never": "DependencyNeverSatisfied",
    "held": "JobHeldUser",
    "admin_held": "JobHeldAdmin",
    "later": "BeginTime",
    "closed": "PartitionDown",
    "debug_time": "PartitionTimeLimit",
    "array": "JobArrayTaskLimit",
}

_ACCOUNTING = """
    add account science GrpJobs=1
    add account optics,lasers parent=science
    add account teaching MaxJobs=1
    add account course parent=teaching
    add account budget GrpTRESRunMins=cpu=100
    add user alice,bob account=optics,lasers,course,budget
    add qos few MaxTRESPerUser=cpu=3
    add qos capped GrpTRES=mem=1G
    add qos onegpu MaxTRESPerUser=gres/gpu=1
    add qos brief MaxWall=10
    modify user alice,bob set qos=normal,few,onegpu,brief
"""


def make_slurm_jobs_wait(lab: SlurmLab) -> None:
    for change in _ACCOUNTING.strip().splitlines():
        lab.run("sacctmgr", "-i", *change.split())
    trial = ("sbatch", "--test-only", "-q", "brief", "-t1", "--wrap=true")
    lab.wait_for(lambda: lab.attempt(*trial, user="bob").returncode == 0, "the controller to learn the limits")
    lab.run("scontrol", "update", "partitionname=capped", "qos=capped")
    lab.run("scontrol", "update", "nodename=n5", "state=drain", "reason=bad dimm")
    for name, node, flags in (("upgrade", "n6", ["flags=maint"]), ("course", "g2", [])):
        window = ("starttime=now+1hour", "duration=2:00:00")
        users = "users=root" if flags else "users=alice"
        lab.run("scontrol", "create", "reservation", f"reservationname={name}", users, f"nodes={node}", *window, *flags)
    small = ("-w", "n1", "-t", "30")
    running = {
        "has_cpus": ("alice", "-q", "few", "-c2", *small),
        "has_science": ("bob", "-A", "lasers", *small),
        "has_course": ("alice", "-A", "course", *small),
        "has_memory": ("bob", "-p", "capped", "--mem=700M", "-w", "n2", "-t", "30"),
        "has_gpu": ("bob", "-p", "gpu", "-q", "onegpu", "--gres=gpu:1", "-w", "g1", "-t", "30"),
        "has_solver": ("bob", "-L", "solver:2,viewer", *small),
        "has_node": ("bob", "-p", "one", "-c8", "-t", "30"),
    }
    for name, (user, *options) in running.items():
        lab.submit(name, *options, user=user)
    lab.submit("failed", "-w", "n3", command="exit 3")
    lab.submit("array", "--array=1-5%1", "-w", "n3", "-t", "30")
    for name in (*running, "array"):
        lab.wait_for_job(name, "RUNNING")
    waiting = {
        "user_cpus": ("-q", "few", "-c2"),
        "parent_jobs": ("-A", "optics"),
        "inherited_jobs": ("-A", "course"),
        "partition_qos": ("-p", "capped", "--mem=500M", "-w", "n2"),
        "too_long": ("-q", "brief"),
        "budget": ("-A", "budget", "-c4"),
        "license": ("-L", "viewer:1,solver:2"),
        "drained": ("-p", "long", "-w", "n5"),
        "maintenance": ("-p", "long", "-w", "n6", "-t", "5:00:00"),
        "reserved": ("-p", "gpu", "--reservation=course"),
        "first": ("-p", "one", "-c8"),
        "second": ("-p", "one", "-c8", "--nice=5"),
        "dependent": (f"--dependency=afterok:{lab.jobs['has_cpus']}",),
        "never": (f"--dependency=afterok:{lab.jobs['failed']}",),
        "held": ("--hold",),
        "admin_held": ("--hold",),
        "later": ("--begin=now+1day",),
        "closed": ("-p", "closed"),
        "debug_time": ("-p", "debug", "-t", "60"),
    }
    for name, options in waiting.items():
        lab.submit(name, "-t", "30", *options)
    lab.submit("gpus", "-p", "gpu", "-q", "onegpu", "--gres=gpu:1", "-w", "g1", "-t", "30", user="bob")
    lab.run("scontrol", "hold", lab.jobs["admin_held"])
    for name, reason in SLURM_REASONS.items():
        lab.wait_for_job(name, f"PENDING/{reason}")


def make_gridengine_jobs_wait(lab: GridEngineLab) -> None:
    complexes = lab.run("qconf", "-sc") + "solver sol INT <= YES JOB 0 0\nscratch scratch MEMORY <= YES YES 0 0\n"
    lab.write("/var/tmp/complexes", complexes)
    lab.run("qconf", "-Mc", "/var/tmp/complexes")
    lab.run("qconf", "-aattr", "exechost", "complex_values", "solver=3", "global")
    lab.run("qconf", "-aattr", "exechost", "complex_values", "scratch=10G", "node2")
    lab.add_queue("one.q", "node3", slots="1")
    lab.add_queue("few.q", "node1")
    lab.add_queue("off.q", "node1")
    lab.write("/var/tmp/quota", "{\nname each\nenabled TRUE\nlimit users {*} queues few.q to slots=1\n}\n")
    lab.run("qconf", "-Arqs", "/var/tmp/quota")
    lab.run("qmod", "-d", "off.q", "all.q@node4")
    running = {
        "has_quota": ("alice", "-q", "few.q"),
        "has_solver": ("bob", "-q", "all.q@node1", "-l", "solver=2"),
        "has_scratch": ("bob", "-q", "all.q@node2", "-l", "scratch=8G"),
        "has_slot": ("bob", "-q", "one.q"),
    }
    for name, (user, *options) in running.items():
        lab.submit(name, *options, user=user)
    lab.submit("array", "-t", "1-5", "-tc", "1", "-q", "all.q@node1")
    for name in (*running, "array"):
        lab.wait_for_job(name, "r")
    waiting = {
        "quota": ("-q", "few.q"),
        "license": ("-q", "all.q", "-l", "sol=2"),
        "scratch": ("-q", "all.q@node2", "-l", "scratch=4G"),
        "full": ("-q", "one.q"),
        "closed": ("-q", "off.q"),
        "disabled": ("-q", "all.q@node4"),
        "dependent": ("-hold_jid", lab.jobs["has_slot"]),
        "held": ("-h",),
        "later": ("-a", "203701010000"),
    }
    for name, options in waiting.items():
        lab.submit(name, *options)
    lab.wait_for(lambda: "exceeds limit" in lab.run("qstat", "-j", lab.jobs["quota"]), "the scheduler's messages")
    lab.wait_for(lambda: "cannot run" in lab.run("qstat", "-j", lab.jobs["disabled"]), "the scheduler's messages")
