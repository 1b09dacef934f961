"""With this folder on PYTHONPATH, a Python does not find the machine's own scheduler. It must run on 3.6 too.

Detection looks for a few commands and files by name. Outside the labs and the folder for temporary files they seem
not to exist, so they are never run or read.
"""

import os
import socket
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
        "devices",  # without /sys/devices, the machine's own hardware is not looked at
    )
)
VARIABLES = ("SLURM_", "SGE_", "PBS_")
_MADE_BY_TESTS = (tempfile.gettempdir() + os.sep, "/var/tmp/hpc-lab-", "/proc/")


def hiding(look):
    def look_elsewhere(path, *arguments, **options):
        text = path if isinstance(path, str) else ""
        if os.path.basename(text) in TELLTALES and not text.startswith(_MADE_BY_TESTS):
            return False
        return look(path, *arguments, **options)

    return look_elsewhere


LOOKS = {name: hiding(getattr(os.path, name)) for name in ("exists", "lexists", "isfile")}

# A module inherits PYTHONPATH inside a lab too, where it must find the lab's scheduler.
if __name__ == "sitecustomize" and not os.path.isdir("/var/log/lab"):
    vars(os.path).update(LOOKS)
    if "HPC_TEST_HOST_NAME" in os.environ:  # the hosts of a stand-in scheduler are all this machine
        socket.gethostname = lambda: os.environ["HPC_TEST_HOST_NAME"]
