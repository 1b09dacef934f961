"""Keep the modules that Ansible has packed in the folder that HPC_PACKED_MODULES names, for the next run to use.

Ansible keeps them for one run only, and packing takes a third of a short run.
"""

from __future__ import annotations

import os
from pathlib import Path

from ansible import constants
from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "packed_modules"
    CALLBACK_NEEDS_ENABLED = False

    def v2_playbook_on_start(self, playbook: object) -> None:
        cache = Path(constants.DEFAULT_LOCAL_TMP, "ansiballz_cache")
        if (kept := os.environ.get("HPC_PACKED_MODULES")) and not cache.exists():
            Path(kept).mkdir(exist_ok=True)
            cache.symlink_to(kept)
