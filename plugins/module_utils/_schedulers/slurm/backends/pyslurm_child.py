# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The only code that imports pyslurm. It runs as a child, since that import may hang or end the interpreter.

Its source is run on its own, so it can import nothing of the collection. It prints JSON lines: the versions, a row for
each object with the attributes as pyslurm gave them, and END. An attribute that is None or can't be read is left out.
"""

import contextlib
import enum
import functools
import glob
import importlib.util
import json
import operator
import os
import pwd
import re
import sys
from typing import Any, Callable, Dict, Iterable, Iterator, Sequence

END = "end"

Row = Dict[str, Any]

_IRREGULAR_RELEASES = {36: "20.11", 37: "21.08", 38: "22.05", 39: "23.02", 40: "23.11"}


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Flag):
        return [flag.name for flag in type(value) if flag.value & value.value]
    return value.count  # a resource of a job


@functools.lru_cache(maxsize=None)
def _user(uid: int) -> str:
    """pyslurm asks the name service again for each job, and raises for a user who has left."""
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _layout(job: Any) -> Any:
    """Before 25.11 only this tells a job's GPUs, and only while it holds them."""
    if hasattr(type(job), "allocated_tres") or job.state not in ("RUNNING", "SUSPENDED"):
        return None
    return [node["gres"] for node in job.get_resource_layout_per_node().values()] or None


_COMPUTED: Dict[str, Callable[[Any], Any]] = {
    "user": lambda job: _user(job.user_id),
    "layout": _layout,
    "step_peaks": lambda job: [step.stats.max_virtual_memory for step in job.steps.values()],
}


def _rows(items: Iterable[Any], names: Sequence[str]) -> Iterator[Row]:
    """`to_dict` is ten times slower, and one attribute that raises would cost the whole listing."""
    readers = [(name, _COMPUTED.get(name) or operator.attrgetter(name)) for name in names]
    for item in items:
        row = {}
        for name, read in readers:
            try:
                value = read(item)
            except UnicodeDecodeError as error:
                value = error.object.decode("utf-8", "replace")
            except Exception:
                continue
            if value is not None:
                row[name] = value
        yield row


def _ping(pyslurm: Any, names: Sequence[str], count: str) -> Iterator[Row]:
    """`ping_all` stops at the first that is down, and Slurm reads past its list for an index that is too high."""
    for index in range(int(count) or len(pyslurm.get_controllers())):
        try:
            yield from _rows([pyslurm.slurmctld.ping(index)], names)
        except pyslurm.RPCError as error:
            sys.stderr.write(f"{error}\n")


def _config(pyslurm: Any, names: Sequence[str]) -> Iterator[Row]:
    yield from _rows([pyslurm.slurmctld.Config.load()], names)
    with contextlib.suppress(AttributeError, ValueError):
        yield {"controllers": pyslurm.get_controllers()}


def _diag(pyslurm: Any, names: Sequence[str]) -> Iterator[Row]:
    statistics = pyslurm.slurmctld.diag()
    (row,) = _rows([statistics], names)
    for table in ("rpcs_by_type", "rpcs_by_user", "rpcs_pending"):
        rpcs = getattr(statistics, table)
        row[table] = dict(zip(rpcs, _rows(rpcs.values(), ("count", "average_time", "time"))))
    with contextlib.suppress(AttributeError, ValueError):  # the older API, gone in 25.11, has three more
        older = pyslurm.statistics().get()
        row.update({name: older.get(name) for name in ("parts_packed", "schedule_cycle_depth", "job_states_ts")})
    yield row


def _named_nodes(pyslurm: Any, *names: str) -> Iterator[Any]:
    for name in names:
        try:
            yield pyslurm.Node.load(name)
        except pyslurm.RPCError as error:
            if not re.search("does not exist|Invalid node name", str(error)):
                raise


_SINGLES: Dict[str, Callable[..., Iterator[Row]]] = {"ping": _ping, "config": _config, "diag": _diag}
_LISTINGS: Dict[str, Callable[..., Iterable[Any]]] = {
    "nodes": lambda pyslurm: pyslurm.Nodes.load().values(),
    "node": _named_nodes,
    "partitions": lambda pyslurm: pyslurm.Partitions.load().values(),
    "reservations": lambda pyslurm: pyslurm.Reservations.load().values(),
    "jobs": lambda pyslurm: pyslurm.Jobs.load().values(),
    "dbd": lambda pyslurm: pyslurm.db.QualitiesOfService.load().values(),
    "accounting": lambda pyslurm, start, end: pyslurm.db.Jobs.load(
        pyslurm.db.JobFilter(start_time=start, end_time=end)
    ).values(),
    "runs": lambda pyslurm, ids: pyslurm.db.Jobs.load(
        pyslurm.db.JobFilter(ids=list(map(int, ids.split(","))))
    ).values(),
}


def _versions() -> Row:
    """Told before the import: on another release's library that fails obscurely, or reads the wrong memory."""
    import ctypes

    versions: Row = {"pyslurm": None, "library": None}
    spec = importlib.util.find_spec("pyslurm")
    folder = os.path.dirname((spec and spec.origin) or "")
    with contextlib.suppress(OSError, IndexError), open(os.path.join(folder, "version.py"), "rb") as file:
        versions["pyslurm"] = re.findall(r'__version__ = "(.+)"', file.read().decode("utf-8", "replace"))[0]
    with contextlib.suppress(OSError, IndexError, AttributeError):
        # This small extension needs only what every release has, and leads to the library that the others will get.
        extension = glob.glob(os.path.join(glob.escape(folder), "api.*.so"))[0]
        api = ctypes.CDLL(extension, os.RTLD_GLOBAL | os.RTLD_DEEPBIND).slurm_api_version() >> 16
        versions["library"] = _IRREGULAR_RELEASES.get(api) or f"{24 + (api - 41) // 2}.{'05' if api % 2 else '11'}"
    return versions


def main(subject: str, *arguments: str) -> int:
    """`arguments` are the subject's arguments, then the attributes to read, joined by commas."""
    encode = json.JSONEncoder(separators=(",", ":"), default=_plain).encode
    with os.fdopen(os.dup(1), "w", encoding="ascii") as output:
        os.dup2(2, 1)  # pyslurm prints remarks of its own
        versions = _versions()
        output.write(encode(versions) + "\n")
        output.flush()
        if all(versions.values()) and not versions["pyslurm"].startswith(versions["library"]):
            return 1
        try:
            import pyslurm

            names = arguments[-1].split(",")
            if subject in _SINGLES:
                rows = _SINGLES[subject](pyslurm, names, *arguments[:-1])
            else:
                rows = _rows(_LISTINGS[subject](pyslurm, *arguments[:-1]), names)
            output.writelines(encode(row) + "\n" for row in rows)
        except Exception as error:
            sys.stderr.write(f"{type(error).__name__}: {error}\n")
            return 1
        output.write(END + "\n")
    return 0


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
