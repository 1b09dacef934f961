"""Start, enter and stop labs by hand."""

from __future__ import annotations

import argparse
import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from . import gridengine_scenario, slurm_scenario
from .cluster import Lab
from .gridengine import GridEngineLab
from .htcondor import HtcondorLab
from .roots import REST_SUITES, TESTED_SUITES, LabError, cache_directory, ensure_root
from .sandbox import HEAD, Sandbox, unavailable_reason
from .slurm import SlurmLab

#: Holds a link to the folder of each lab that was started by hand.
_REGISTER = cache_directory() / "labs"


def _find(name: str) -> Sandbox | None:
    # After a reboot the folder remains, and its process number is another program's.
    with suppress(FileNotFoundError, ProcessLookupError):
        state = json.loads((_REGISTER / name / "lab.json").read_text())
        sandbox = Sandbox(state["suite"])
        sandbox.pid, sandbox.hosts, sandbox.directory = state["pid"], state["hosts"], (_REGISTER / name).readlink()
        if bytes(sandbox.directory) in Path(f"/proc/{sandbox.pid}/cmdline").read_bytes():
            return sandbox
    return None


def _require(name: str) -> Sandbox:
    if sandbox := _find(name):
        return sandbox
    raise LabError(f"no lab named {name} is running; see tools/lab list")


def _register(name: str, lab: Lab) -> None:
    files = {
        "lab.json": {"suite": lab.suite, "pid": lab.pid, "hosts": lab.hosts},
        "inventory.json": {"all": {"hosts": {HEAD: lab.local_vars()}}},
        "ssh-inventory.json": {"all": {"hosts": {host: lab.ssh_vars(host) for host in lab.hosts}}},
        "environment.json": lab.host_environment(),
    }
    for file, content in files.items():
        (lab.directory / file).write_text(json.dumps(content, indent=2))
    _REGISTER.mkdir(exist_ok=True)
    (_REGISTER / name).unlink(missing_ok=True)
    (_REGISTER / name).symlink_to(lab.directory)


def _populate(lab: Lab, options: argparse.Namespace) -> None:
    if isinstance(lab, HtcondorLab):
        if options.jobs:
            lab.submit("load", "request_cpus = 64", count=options.jobs)
        return
    if isinstance(lab, SlurmLab):
        if options.mixed:
            slurm_scenario.make_mixed(lab)
        if options.jobs:
            slurm_scenario.load_jobs(lab, options.jobs)
        return
    assert isinstance(lab, GridEngineLab)
    if options.mixed:
        gridengine_scenario.make_mixed(lab)
    if options.fake_nodes:
        gridengine_scenario.load_hosts(lab, options.fake_nodes)
    if options.jobs:
        gridengine_scenario.load_jobs(lab, options.jobs)


def _start(options: argparse.Namespace) -> None:
    name = options.name or options.scheduler
    if _find(name):
        raise LabError(f"a lab named {name} is running: stop it, or give this one a --name")
    suite = options.suite or (REST_SUITES if options.rest else TESTED_SUITES)[0]
    lab: Lab
    if options.scheduler == "slurm":
        accounting = not options.no_accounting
        lab = SlurmLab(
            suite, extra_config=options.config, accounting=accounting, fake_nodes=options.fake_nodes, rest=options.rest
        )
    elif options.config or options.no_accounting or options.rest:
        raise LabError("--config, --no-accounting and --rest are for Slurm")
    elif options.scheduler == "htcondor":
        if options.mixed or options.fake_nodes:
            raise LabError("--mixed and --fake-nodes are not for HTCondor")
        lab = HtcondorLab()
    else:
        lab = GridEngineLab(suite)
    with lab:
        _populate(lab, options)
        _register(name, lab)
        lab.detach()
    print(f"Shell:    tools/lab enter {name}")
    print(f"Ansible:  ansible -i {_REGISTER / name}/inventory.json head -m hpc_diag")
    print(f"Over SSH: ansible -i {_REGISTER / name}/ssh-inventory.json all -m ping")
    if options.rest:
        print(f"Token:    export $(tools/lab enter {name} scontrol token) SLURMRESTD_URL={SlurmLab.rest_url}")
        print(f"REST:     ansible -i {_REGISTER / name}/inventory.json head -m hpc_diag -a backend=rest")
    print(f"Stop:     tools/lab stop {name}")


def _enter(options: argparse.Namespace) -> None:
    entry = _require(options.name).entry(user=options.user, host=options.host)
    environment = {"LANG": "C.UTF-8", "TERM": os.environ.get("TERM", "dumb")}
    os.execve(entry[0], [*entry, *(options.command or ["bash"])], environment)


def _with_shims(options: argparse.Namespace) -> None:
    environment = json.loads((_require(options.name).directory / "environment.json").read_text())
    environment["PATH"] = f"{environment['PATH'].partition(':')[0]}:{os.environ['PATH']}"
    os.execvpe(options.program, [options.program, *options.arguments], {**os.environ, **environment})


def _stop(options: argparse.Namespace) -> None:
    sandbox = _require(options.name)
    os.kill(sandbox.pid, signal.SIGKILL)
    (_REGISTER / options.name).unlink()
    deadline = time.monotonic() + 30
    while sandbox.directory.exists() and time.monotonic() < deadline:
        time.sleep(0.05)


def _list(_: argparse.Namespace) -> None:
    for link in sorted(_REGISTER.glob("*")):
        if sandbox := _find(link.name):
            print(link.name, sandbox.suite, ",".join(sandbox.hosts), sep="\t")


def _build(options: argparse.Namespace) -> None:
    for suite in options.suites or TESTED_SUITES:
        print(ensure_root(suite))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/lab", description=__doc__)
    verbs = parser.add_subparsers(required=True)

    start = verbs.add_parser("start", help="start a cluster and leave it running")
    start.set_defaults(action=_start)
    start.add_argument("scheduler", choices=("slurm", "gridengine", "htcondor"))
    start.add_argument("--name", help="default: the scheduler's")
    start.add_argument("--suite", help=f"Debian release (default: {TESTED_SUITES[0]}, with --rest {REST_SUITES[0]})")
    start.add_argument("--mixed", action="store_true", help="put jobs, nodes and queues in many states")
    start.add_argument("--jobs", type=int, default=0, metavar="N", help="add N pending jobs")
    start.add_argument("--fake-nodes", type=int, default=0, metavar="N", help="add N nodes without a daemon")
    start.add_argument("--config", action="append", default=[], metavar="LINE", help="a line for slurm.conf")
    start.add_argument("--no-accounting", action="store_true", help="Slurm without slurmdbd")
    start.add_argument("--rest", action="store_true", help="Slurm with slurmrestd")

    enter = verbs.add_parser("enter", help="run a shell or a command inside")
    enter.set_defaults(action=_enter)
    enter.add_argument("--user", default="root")
    enter.add_argument("--host", default=HEAD)
    enter.add_argument("name")
    enter.add_argument("command", nargs=argparse.REMAINDER)

    shims = verbs.add_parser("with", help="run a program of this machine with the lab's commands on PATH")
    shims.set_defaults(action=_with_shims)
    shims.add_argument("name")
    shims.add_argument("program")
    shims.add_argument("arguments", nargs=argparse.REMAINDER)

    stop = verbs.add_parser("stop", help="end a lab and remove every trace of it")
    stop.set_defaults(action=_stop)
    stop.add_argument("name")

    verbs.add_parser("list", help="show the labs that were started by hand").set_defaults(action=_list)

    build = verbs.add_parser("build", help="build Debian roots ahead of their first use")
    build.set_defaults(action=_build)
    build.add_argument("suites", nargs="*")
    return parser


def main() -> None:
    options = _parser().parse_args()
    try:
        if reason := unavailable_reason():
            raise LabError(reason)
        options.action(options)
    except LabError as error:
        sys.exit(f"tools/lab: {error}")


if __name__ == "__main__":
    main()
