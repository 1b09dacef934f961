# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Passwords in URLs. They are masked before anything reads or records a command's output."""

import re
from typing import Match

MASK = "********"

_URL = re.compile(r'://(?:(?!://)[^\s<>"])+')
# After the user's colon comes a password, unless it is a port. People leave `@` and `/` in it unescaped.
_IN_FRONT = re.compile(r"^(://[^/:]*:)(?![0-9]+/).+(?=@)")
_IN_QUERY = re.compile(r"(?i)([?&;](?:password|passwd|pwd|secret|(?:access_)?token|api_?key)=)[^&,;\\]+")


def _masked_url(url: Match[str]) -> str:
    return _IN_QUERY.sub(rf"\g<1>{MASK}", _IN_FRONT.sub(rf"\g<1>{MASK}", url.group()))


def masked_text(text: str) -> str:
    return _URL.sub(_masked_url, text) if "://" in text else text
