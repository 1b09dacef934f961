"""Jobs that end in each way that a lab can produce, and nodes that fail under them."""

from .gridengine import GridEngineLab
from .slurm import SlurmLab

SLURM_CONFIG = (
    "JobAcctGatherType=jobacct_gather/linux",
    "JobAcctGatherParams=OverMemoryKill",
    "JobAcctGatherFrequency=task=1",
    "PreemptType=preempt/partition_prio",
    "PreemptMode=CANCEL",
    "PartitionName=urgent Nodes=n5 PriorityTier=9",
    "PartitionName=cheap Nodes=n5 PriorityTier=0",
    "AuthInfo=cred_expire=5",  # a requeued job waits that long
)
_SEGFAULT = "kill -SEGV $$"
_ONLY_ONCE = "mkdir /var/tmp/ran-once && sleep 86400; true"


def _eat(megabytes: int) -> str:
    return f"python3 -c 'import time; held = bytes([1]) * ({megabytes} << 20); time.sleep(600)'"


def _set_node(lab: SlurmLab, node: str, state: str, *reason: str) -> None:
    lab.run("scontrol", "update", f"nodename={node}", f"state={state}", *(f"reason={text}" for text in reason))


def on_slurm(lab: SlurmLab) -> None:
    lab.submit("slow", "-wn1", "-t1", "--mem=10")
    lab.submit("exits", "-wn1", "--mem=10", command="exit 3")
    lab.submit("segfaults", "-wn1", "--mem=10", command=_SEGFAULT)
    lab.submit("greedy", "-wn1", "--mem=50", command=_eat(200))
    lab.submit("homeless", "-wn1", "--mem=10", "--output=/nowhere/out")
    lab.submit("on_a_gpu", "-pgpu", "--gres=gpu:1", user="bob", command="sleep 3")
    lab.submit("survivor", "-wn3", command=_ONLY_ONCE)
    for name, *options in (
        ("runs", "-wn1", "--mem=10"),
        ("unwanted", "-wn1", "--mem=10"),
        ("lost", "-wn2", "--no-requeue"),
        ("preempted", "-pcheap", "--exclusive"),
    ):
        lab.submit(name, *options)
    lab.submit("regretted", "--hold")
    lab.submit("later", "--begin=now+5hours")
    for name in ("runs", "unwanted", "lost", "preempted", "survivor"):
        lab.wait_for_job(name, "RUNNING")
    lab.wait_for(lab.path("/var/tmp/ran-once").exists, "the first run")
    lab.run("scancel", lab.jobs["unwanted"])
    lab.run("scancel", lab.jobs["regretted"], user="alice")
    lab.submit("urgent", "-purgent", "--exclusive", command="true")
    _set_node(lab, "n2", "down", "PDU tripped")
    _set_node(lab, "n3", "down", "bad | cable")
    reserve = ("scontrol", "create", "reservation", "users=root", "duration=60")
    lab.run(*reserve, "reservationname=soon", "nodes=n4", "starttime=now+2hours", "flags=maint")
    lab.wait_for_job("greedy", "FAILED")
    lab.run(*reserve, "reservationname=split", "nodes=n2", "starttime=now", "flags=maint")
    _set_node(lab, "n3", "resume")
    lab.wait_for(lambda: lab.job_states("survivor")[0].startswith("COMPLETED"), "the second run", timeout=120)
    _set_node(lab, "n3", "drain", "fan")
    lab.run("scontrol", "delete", "reservationname=split")
    lab.wait_for(lambda: lab.job_states("slow")[0].startswith("TIMEOUT"), "the time limit", timeout=120)
    _set_node(lab, "n3", "resume")
    lab.wait_for(lambda: "TIMEOUT" in lab.run("sacct", "-aX"), "accounting")
    lab.wait_for(lambda: "Unknown" not in lab.run("sacctmgr", "list", "event", "nodes=n3"), "the outage's end")


def on_gridengine(lab: GridEngineLab) -> None:
    on_node1 = ("-q", "all.q@node1")
    lab.submit("exits", *on_node1, command="exit 3")
    lab.submit("segfaults", *on_node1, command=_SEGFAULT)
    lab.submit("slow", *on_node1, "-l", "h_rt=2")
    lab.submit("greedy", *on_node1, "-l", "h_vmem=100M", command=f"for each in 1 2 3; do {_eat(50)} & done; wait")
    lab.submit("homeless", *on_node1, "-wd", "/nowhere")
    lab.submit("unwanted", *on_node1)
    lab.submit("lost", "-q", "all.q@node2")
    lab.submit("survivor", "-r", "y", "-q", "all.q@node3", command=_ONLY_ONCE)
    for name in ("unwanted", "lost", "survivor"):
        lab.wait_for_job(name, "r")
    lab.wait_for_job("homeless", "Eqw")
    lab.wait_for(lab.path("/var/tmp/ran-once").exists, "the first run")
    lab.run("qdel", lab.jobs["unwanted"], lab.jobs["homeless"])
    lab.run("qmod", "-rj", lab.jobs["survivor"])
    shepherd = f"/var/spool/gridengine/execd/node2/active_jobs/{lab.jobs['lost']}.1/pid"
    lab.wait_for(lambda: lab.run("sh", "-ec", f"kill -KILL $(cat {shepherd}); echo done"), "the shepherd's end", 15)
    lab.wait_for(lambda: not lab.run("qstat", "-u", "*"), "all jobs to end", timeout=90)
