# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The section `host`: what the scheduler tells of this host, its folders and mounts, and its hardware."""

from typing import Callable, Dict, List, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import file_systems, inspection
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, policy, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import paths, sources

_NO_FOLDER = "The scheduler keeps no folder on this host."
_MOUNT_STATES = {"missing": "not_mounted", "hung": "hung", "broken": "broken"}

_Value = TypeVar("_Value")


class HostGathering:
    """It is made before the controller is probed, so that all that hangs is waited for at once."""

    def __init__(
        self,
        source: sources.Source,
        make_reader: Optional[Callable[[Optional[str]], host_reader.HostReader]],
        node_name: Optional[str],
        mounts: Sequence[str],
        commands: Sequence[policy.HostCommand] = (),
    ) -> None:
        """`make_reader` is None on a host without a scheduler."""
        self._source = source
        self._mounts = mounts
        self._skipped: Dict[str, str] = {}
        name = source.about_host_as("host name", lambda host: host.names()[-1], str)
        if name is None and not any(map(source.has, inspection.SAVED_FILES)):  # a recording without this section
            raise errors.Unsupported("tell of this host")
        self._name = name or node_name or "this host"
        source.start([paths.path_call(path) for path in mounts])
        self._inspection = inspection.Inspection(source, mounts, commands)
        self._reader = make_reader(node_name) if make_reader and name else host_reader.NoScheduler()

    def _part(self, part: str, read: Callable[[], _Value]) -> Optional[_Value]:
        try:
            return read()
        except (host_reader.Skip, errors.SchedulerError) as cause:
            self._skipped[part] = str(cause)
            return None

    def _of_node(self, read: Callable[[], _Value]) -> _Value:
        if "node" not in self._reader.roles():
            raise host_reader.Skip("This host is not a node.")
        return read()

    def _folders(self) -> List[snapshot.FolderFacts]:
        folders = list({folder.path: folder for folder in reversed(self._reader.folders())}.values())[::-1]
        if not folders:
            raise host_reader.Skip(_NO_FOLDER)
        self._source.start([paths.path_call(folder.path) for folder in folders])
        found = []
        for purpose, path in folders:
            try:
                disk = paths.disk_at(self._source, path)
                found.append(
                    snapshot.FolderFacts(
                        purpose=purpose, path=path, state=file_systems.disk_state(disk), free_bytes=disk.free_bytes
                    )
                )
            except paths.PathTrouble as trouble:
                if trouble.kind in ("hung", "broken"):
                    found.append(snapshot.FolderFacts(purpose=purpose, path=path, state=trouble.kind, free_bytes=None))
                else:
                    self._skipped["disk"] = f"{path} can't be read: {trouble}."
        return found

    def _mount(self, path: str) -> snapshot.MountFacts:
        try:
            disk = paths.disk_at(self._source, path)
        except paths.PathTrouble as trouble:
            if trouble.kind == "permission":
                self._skipped["mounts"] = f"{path} can't be read: {trouble}."
            return snapshot.MountFacts(path=path, state=_MOUNT_STATES.get(trouble.kind), error=str(trouble))
        return snapshot.MountFacts(path=path, state="mounted" if disk.is_mount_point else "not_mounted", error=None)

    def section(self, controller_error: Optional[errors.SchedulerError]) -> snapshot.HostSection:
        reader = self._reader
        reader.controller_error = controller_error
        section = snapshot.HostSection(
            name=self._name,
            auth=self._part("auth", reader.auth),
            clock=self._part("clock", reader.clock),
            roles=self._part("daemon", reader.roles) or [],
            hardware=self._part("hardware", lambda: self._of_node(reader.hardware)),
            config_matches=self._part("config", reader.config_matches),
            folders=self._part("disk", self._folders) or [],
            daemons=self._part("daemon", lambda: self._of_node(reader.daemons)) or [],
            mounts=[self._mount(path) for path in self._mounts],
            faults=[],
            gpu_driver_error=None,
            profile=None,
            skipped=self._skipped,
        )
        found = self._inspection.result(reader.job_parents if "node" in section["roles"] else ())
        section["faults"], section["profile"] = found.faults, found.profile
        section["gpu_driver_error"] = found.gpu_driver_error
        # These two checks have a part here and a part there, and either is enough to judge them.
        if found.skipped.pop("mounts", None) and not self._mounts:
            self._skipped["mounts"] = "No mount point is expected."
        if not found.skipped.pop("disk", None) and self._skipped.get("disk") == _NO_FOLDER:
            del self._skipped["disk"]
        self._skipped.update(found.skipped)
        return section
