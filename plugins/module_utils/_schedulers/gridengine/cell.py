# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the cell's own files say: its name, its qmaster, qstat's defaults and where its accounting is."""

import os
import re
from typing import Callable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import installation
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import this_host

# A switch on the command line replaces the same switch in a defaults file.
_NEUTRAL = {"-q": "*", "-l": "qname=*", "-U": "*"}
_HARMLESS = frozenset(("-u", "-s", "-f", "-F", "-r", "-t", "-g", "-ext", "-urg", "-pri", "-explain", "-xml", "-ncb"))
_BINDING = ("-qs", "-pe", "-ne", "-j", "-help")


class Cell(NamedTuple):
    folder: Optional[str] = None
    name: Optional[str] = None
    qmaster: Optional[str] = None
    port: str = "6444"
    defaults: Sequence[Tuple[str, str]] = ()  # each defaults file with its options


class Local(NamedTuple):
    """This host's part in the cell, as far as it can be told without the qmaster."""

    execd_port: str = "6445"
    execd_listens: bool = False
    execd_spool: Optional[str] = None  # where one of the usual folders has its own for this host
    qmaster_spool: Optional[str] = None
    uses_munge: bool = False


def _port(host: this_host.Host, env: Mapping[str, str], service: str) -> Optional[str]:
    listed = re.search(rf"(?m)^(?=[^#\n]*\b{service}\b)\S+\s+([0-9]+)/tcp", host.text("/etc/services") or "")
    return env.get(f"{service.upper()}_PORT") or (listed.group(1) if listed else None)


def describe_local(host: this_host.Host) -> records.Data:
    folders = installation.cell_folders(host)
    port = _port(host, installation.cell_environment(host, folders), "sge_execd") or Local().execd_port
    bootstrap = dict(
        re.findall(r"(?m)^(\w+)[ \t]+(\S+)", host.text(f"{folders[0]}/common/bootstrap") or "" if folders else "")
    )
    qmaster_spool = bootstrap.get("qmaster_spool_dir")
    parents = [os.path.dirname(qmaster_spool), os.path.dirname(qmaster_spool) + "/execd"] if qmaster_spool else []
    spools = (f"{parent}/{name}" for parent in parents for name in host.names())
    return Local(
        execd_port=port,
        execd_listens=port.isdecimal() and host.listens(int(port)),
        execd_spool=next((spool for spool in spools if host.exists(f"{spool}/active_jobs")), None),
        qmaster_spool=qmaster_spool,
        uses_munge="munge" in bootstrap.get("security_mode", ""),
    )._asdict()


def describe(host: this_host.Host) -> records.Data:
    folders = installation.cell_folders(host)
    env = installation.cell_environment(host, folders)

    def first_word(name: str) -> Optional[str]:
        return next(iter((host.text(f"{folders[0]}/common/{name}") or "").split()), None) if folders else None

    # qstat takes the home folder from passwd, not from HOME.
    paths = [*(f"{folder}/common/sge_qstat" for folder in folders[:1]), f"{host.user()['home']}/.sge_qstat"]
    defaults = [(path, " ".join(re.sub(r"#.*", "", host.text(path) or "").split())) for path in paths]
    return {
        "folder": folders[0] if folders else None,
        "name": first_word("cluster_name") or env.get("SGE_CLUSTER_NAME") or env.get("SGE_CELL"),
        "qmaster": first_word("act_qmaster"),
        "port": _port(host, env, "sge_qmaster") or Cell().port,
        "defaults": [[path, options] for path, options in defaults if options],
    }


def described(answer: records.Data) -> Cell:
    cell = Cell(**answer)
    return cell._replace(defaults=[(str(path), str(options)) for path, options in cell.defaults])


def overriding(cell: Cell, arguments: Sequence[str], warn: Callable[[str], None]) -> List[str]:
    """qstat's arguments, with those that undo the defaults files. What can't be undone is an error."""
    result = list(arguments)
    for path, options in cell.defaults:
        if re.search(r"(?:^| )-g \w*[cd]", options) and "-g" not in result:
            result += ["-g", "t"]  # the only grouping that neither hides jobs nor expands arrays
        for switch in re.findall(r"(?:^| )(-[A-Za-z]+)", options):
            if switch in _BINDING:
                raise errors.SchedulerError(
                    "config",
                    f"{path} gives every qstat the option {switch}, which hides part of the cluster and can't be "
                    "overridden. Remove it there.",
                )
            if switch in _NEUTRAL and switch not in result:
                result += [switch, _NEUTRAL[switch]]
                warn(
                    f"{path} gives every qstat the filter {switch}. It is overridden, but qstat then leaves out "
                    "pending jobs that fit no queue. Remove it there."
                )
            elif switch not in _HARMLESS and switch not in _NEUTRAL:
                warn(f"{path} gives every qstat the option {switch}, which may hide part of the cluster.")
    return result


def accounting_files(host: this_host.Host, cell: Cell, patterns: Sequence[str]) -> List[Tuple[str, int]]:
    """Each file once, with its size, the oldest first. A pattern that matches nothing stands for itself."""
    current = [f"{cell.folder}/common/{name}" for name in ("accounting", "accounting.jsonl")]
    named = [path for pattern in patterns for path in host.glob(os.path.expanduser(pattern)) or [pattern]]
    files = {}
    for path in (*named, *current):
        try:
            status = os.stat(path)
            files[os.path.realpath(path)] = (status.st_mtime, path, status.st_size)
        except OSError as error:
            if path in named or not isinstance(error, FileNotFoundError):
                files[path] = (0, path, 0)  # reading it names the cause
    return [(path, size) for _changed_at, path, size in sorted(files.values())]
