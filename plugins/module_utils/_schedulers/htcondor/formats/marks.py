# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""node_state keeps a drain's reason in an attribute of the startd, which the node's START must look at."""

from urllib.parse import quote, unquote

from ansible_collections.hpc.scheduler.plugins.module_utils._model import secrets

ATTRIBUTE = "HpcDrain"
SETTINGS = (
    "ENABLE_PERSISTENT_CONFIG = true",
    "PERSISTENT_CONFIG_DIR = /etc/condor/persistent",
    f"STARTD.SETTABLE_ATTRS_ADMINISTRATOR = {ATTRIBUTE}",
    f"STARTD_ATTRS = $(STARTD_ATTRS) {ATTRIBUTE}",
    f"START = ($(START)) && (MY.{ATTRIBUTE} =?= undefined)",
)


def assignment(reason: str) -> str:
    """No quote or dollar sign stays in it, so it can be neither an expression nor a macro."""
    return f'{ATTRIBUTE} = "{quote(reason, safe=" :()[]+/")}"'


def read_reason(value: str) -> str:
    return secrets.masked_text(unquote(value))
