# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The files under /sys that the checks of the hardware need, read in one call."""

import json
import re
from typing import Dict, Iterator, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_PORT = "/sys/class/infiniband/*/ports/*"
COUNTERS = ("link_downed", "local_link_integrity_errors", "excessive_buffer_overrun_errors", "symbol_error")
CALL = replies.Call(
    "sysfs.json",
    (
        "sysfs",
        *(f"/sys/class/dmi/id/{name}" for name in ("sys_vendor", "product_name", "bios_version")),
        *(
            f"/sys/class/infiniband/*/{name}"
            for name in ("board_id", "fw_ver", "device/physfn", "device/net/*/dev_port")
        ),
        *(f"{_PORT}/{name}" for name in ("state", "phys_state", "rate", "link_layer")),
        *(f"{_PORT}/counters/{name}" for name in COUNTERS),
        *(f"/sys/devices/system/edac/mc/mc*/{name}" for name in ("[uc]e_count", "seconds_since_reset")),
        *(f"/sys/devices/system/edac/mc/mc*/[dr][ia][mn][mk]*/dimm_{name}" for name in ("label", "[uc]e_count")),
        *(f"/sys/class/drm/card*/device{name}" for name in ("", "/ras/*_err_count", "/ras/gpu_vram_bad_pages")),
        "/sys/class/nvme/*/state",
    ),
    limit_s=10,
    is_local=True,
)


class Tree:
    def __init__(self, files: Dict[str, str]) -> None:
        self._files = files

    def text(self, path: str) -> str:
        return self._files.get(path, "")

    def find(self, pattern: str) -> Iterator[Tuple[str, ...]]:
        """The groups of a regular expression, and then the text, for each file whose whole path it matches."""
        matches = map(re.compile(pattern).fullmatch, self._files)
        return ((*match.groups(), self._files[match.string]) for match in matches if match)


def read_tree(source: sources.Source) -> Tree:
    try:
        files = json.loads(source.run(CALL).text())
        return Tree({"/" + path.lstrip("/"): text.strip() for path, text in files.items()})
    except (ValueError, AttributeError, RecursionError) as error:
        raise errors.ParseError(f"{CALL.name} does not map paths to texts. Record it again.") from error
