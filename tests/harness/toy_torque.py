"""A stand-in for Torque whose nodes remember their drains, so that the roles' logic can be tested without a lab.

Its node listing is composed, not captured. Run as a script, this file is `pbsnodes`.
"""

import fcntl
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import escape

_QSTAT = """#!/bin/sh
case "$*" in
--version) cat '{captures}/qstat_version.txt';;
'-Bf -1') cat '{captures}/qstat_Bf_1.txt';;
'-Qf -1') cat '{captures}/qstat_Qf_1.txt';;
esac
"""


class ToyTorque:
    """`nodes` gives each node's note, or None for one in service. The `busy` ones have a job that never ends."""

    def __init__(self, folder: Path, captures: Path, nodes: dict[str, str | None], busy: Iterable[str] = ()) -> None:
        self.folder = folder
        folder.mkdir()
        (folder / "nodes").write_text(json.dumps({"notes": nodes, "busy": list(busy)}))
        (folder / "log").touch()
        (folder / "qstat").write_text(_QSTAT.format(captures=captures / "torque/6.1.3"))
        (folder / "pbsnodes").write_text(f"#!/bin/sh\nexec '{sys.executable}' -IS '{__file__}' '{folder}' \"$@\"\n")
        for program in ("qstat", "pbsnodes"):
            (folder / program).chmod(0o755)

    def host(self, name: str = "", python: str | Path = sys.executable, **variables: object) -> dict[str, object]:
        """With a name, the host's modules take that for the machine's own."""
        if name:
            launcher = self.folder / f"python-{name}"
            launcher.write_text(f"#!/bin/sh\nHPC_TEST_HOST_NAME={name}.test exec '{python}' \"$@\"\n")
            launcher.chmod(0o755)
        return {
            "ansible_connection": "local",
            "ansible_python_interpreter": str(launcher if name else python),
            "hpc_query_host": "head",
            "facts_options": {"scheduler": "torque", "bin_path": [str(self.folder)]},
            "rolling_maintenance_state_dir": str(self.folder / "state"),
            **variables,
        }

    def drains(self):
        return {node: note for node, note in json.loads((self.folder / "nodes").read_text())["notes"].items() if note}

    def log(self):
        return (self.folder / "log").read_text().splitlines()


def _pbsnodes(folder, switch, *words):
    cluster = json.loads((folder / "nodes").read_text())
    if switch == "-x":
        rows = [
            f"<Node><name>{name}</name><state>{'offline' if note else 'free'}</state><np>4</np><ntype>cluster</ntype>"
            + (f"<note>{escape(note)}</note>" if note else "")
            + ("<jobs>0/1.head01</jobs>" if name in cluster["busy"] else "")
            + "</Node>"
            for name, note in cluster["notes"].items()
            if not words or name in words
        ]
        print(f"<Data>{''.join(rows)}</Data>")
        return
    _note_switch, note, *names = words
    cluster["notes"].update(dict.fromkeys(names, note if switch == "-o" else None))
    (folder / "next").write_text(json.dumps(cluster))
    (folder / "next").replace(folder / "nodes")
    with (folder / "log").open("a") as log:
        print("drain" if switch == "-o" else "resume", *names, file=log)


if __name__ == "__main__":
    with open(Path(sys.argv[1], "log")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _pbsnodes(Path(sys.argv[1]), *sys.argv[2:])
