# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Time zones from this host's database. Python has no module for them before 3.9, so the C library is asked."""

import contextlib
import os
import re
import time
from typing import Dict, Iterator, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, periods

_FOLDERS = ("/usr/share/zoneinfo", "/usr/lib/zoneinfo", "/usr/share/lib/zoneinfo", "/etc/zoneinfo")
_NOT_ZONES = ("posix", "right", "posixrules", "localtime")  # `right` counts leap seconds, which schedulers don't
# Without quotes YAML makes -300 of -5:00, so three digits are no offset.
_OFFSET = re.compile(r"(?:utc|gmt)?\s*([+-])(?![0-9]{3}$)(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?")


def _is_zone(path: str) -> bool:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(4) == b"TZif"
    return False


def _zone_files() -> Dict[str, str]:
    """The path of each file in the time zone database, by its name."""
    root = next(filter(os.path.isdir, (os.environ.get("TZDIR", ""), *_FOLDERS)), None)
    files = {}
    for folder, subfolders, names in os.walk(root) if root else ():
        subfolders[:] = [name for name in subfolders if name not in _NOT_ZONES]
        paths = (os.path.join(folder, name) for name in names if name not in _NOT_ZONES)
        files.update({os.path.relpath(path, root): path for path in paths})
    return files


def _found(given: str) -> Tuple[str, str]:
    """The zone's name as the database spells it, and its file. The C library would take a wrong name for UTC."""
    files, wanted = _zone_files(), given.lower().replace(" ", "_")
    for name, path in files.items():
        if name.lower() == wanted and _is_zone(path):
            return name, path
    zones = [name for name, path in files.items() if _is_zone(path)]
    if not zones:
        raise errors.InputError(
            f"`timezone` is {errors.excerpt(given)}, but this host has no time zone database. Install the package "
            "tzdata."
        )
    cities = sorted(name for name in zones if name.lower().endswith(f"/{wanted}"))
    nearest = cities[0] if cities else errors.nearest_name(given, zones)
    raise errors.InputError(
        f"Unknown `timezone` {errors.excerpt(given)}. {f'Did you mean {nearest!r}? ' if nearest else ''}"
        "Give a name such as Europe/Berlin, an offset in quotes such as '+10:00', UTC or local."
    )


def _set(setting: Optional[str]) -> None:
    if setting is None:
        os.environ.pop("TZ", None)
    else:
        os.environ["TZ"] = setting
    time.tzset()


def _local_offset(at: int) -> int:
    return time.localtime(at).tm_gmtoff


@contextlib.contextmanager
def time_zone(given: Optional[str]) -> Iterator[periods.Zone]:
    """The zone works only within the block, since the C library has one for the whole process."""
    given = (given or "").strip() or "UTC"
    offset = _OFFSET.fullmatch(given.lower())
    if given.lower() in ("utc", "z", "gmt", "etc/utc"):
        yield periods.UTC
    elif given.lower() == "local":
        yield periods.Zone("local", _local_offset)
    elif offset:
        sign, hours, minutes = offset.group(1), int(offset.group(2)), int(offset.group(3) or 0)
        seconds = int(f"{sign}{3600 * hours + 60 * minutes}")
        yield periods.Zone(f"{sign}{hours:02}:{minutes:02}", lambda _at: seconds)
    else:
        (name, path), before = _found(given), os.environ.get("TZ")
        _set(f":{path}")
        try:
            yield periods.Zone(name, _local_offset)
        finally:
            _set(before)
