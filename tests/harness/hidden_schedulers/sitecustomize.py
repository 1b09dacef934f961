"""With this folder on PYTHONPATH, a Python does not find the machine's own scheduler. It must run on 3.6 too.

Detection looks for a few commands and files by name. Outside the folder for temporary files they seem not to exist,
so they are never run or read.
"""

import os
import tempfile

TELLTALES = frozenset(
    (
        "scontrol",
        "qconf",
        "qstat",
        "pbsnodes",
        "slurm.conf",
        "pbs.conf",
        "act_qmaster",
        "server_name",
        "unmunge",
        "mom.lock",
    )
)
VARIABLES = ("SLURM_", "SGE_", "PBS_")


def hiding(look):
    def look_elsewhere(path, *arguments, **options):
        text = path if isinstance(path, str) else ""
        if os.path.basename(text) in TELLTALES and not text.startswith(tempfile.gettempdir() + os.sep):
            return False
        return look(path, *arguments, **options)

    return look_elsewhere


LOOKS = {name: hiding(getattr(os.path, name)) for name in ("exists", "lexists", "isfile")}

if __name__ == "sitecustomize":
    vars(os.path).update(LOOKS)
