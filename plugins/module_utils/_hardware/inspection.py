# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One look at a host's hardware. It needs only a source, and no scheduler."""

from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import (
    error_counts,
    fabric,
    faults,
    file_systems,
    kernel_log,
    nvidia,
    processes,
    profile,
    site_commands,
    sysfs,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, policy, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import kernel, sources, this_host

SAVED_FILES = (nvidia.FILE, kernel_log.FILE)
_CHECKS = ("gpu", "fabric", "kernel", "mounts", "disk", "processes", "command")
_NOT_TOLD = "Neither /sys nor the recording tells of this."
_Value = TypeVar("_Value")


class Result(NamedTuple):
    faults: List[snapshot.FaultFacts]
    skipped: Dict[str, str]  # for each check that had nothing to look at, the reason
    profile: Optional[snapshot.ProfileFacts]
    gpu_driver_error: Optional[str]


def _log(_host: this_host.Host) -> object:
    """The lines that matter, or else why there are none."""
    try:
        return kernel_log.lines_that_matter(kernel.log_text(), kernel.uptime_s())
    except OSError as error:
        return f"The kernel's log can't be read ({error.strerror}). On most hosts it needs `become: true`."


def _lines(answer: Any) -> List[kernel_log.Line]:
    if isinstance(answer, str):
        raise host_reader.Skip(answer)
    return [(None if age_s is None else float(age_s), str(text)) for age_s, text in answer]


def _routed(_host: this_host.Host) -> List[str]:
    return sorted({line.split()[0] for line in kernel.proc_text("net/route").splitlines()[1:]})


class Inspection:
    """It starts all that could hang as it is made, so that one part holds up no other."""

    def __init__(
        self, source: sources.Source, expected_mounts: Sequence[str], commands: Sequence[policy.HostCommand]
    ) -> None:
        self._source = source
        self._faults: List[snapshot.FaultFacts] = []
        self._skipped = dict.fromkeys(_CHECKS, _NOT_TOLD)
        self._has_commands = bool(commands)
        self._may_change = bool(source.about_host("may change", lambda host: host.may_change))
        self._commands = site_commands.SiteCommands(source, commands if self._may_change else ())
        self._uptime_s = source.about_host_as(
            "uptime", lambda host: kernel.uptime_s() if host.exists("/sys/devices") else None, float
        )
        self._has_just_booted = self._uptime_s is not None and self._uptime_s < faults.JUST_BOOTED_S
        is_whole = self._uptime_s is not None
        self._nvidia = nvidia.Nvidia(source) if is_whole or source.has(nvidia.FILE) else None
        self._file_systems = file_systems.FileSystems(source, expected_mounts) if is_whole else None
        source.start([sysfs.CALL] if is_whole else [])

    def _attempt(self, check: str, read: Callable[[], _Value]) -> Optional[_Value]:
        """What is absent or barred is skipped. What is there and can't be understood must not pass."""
        try:
            return read()
        except (host_reader.Skip, errors.SchedulerError) as cause:
            if isinstance(cause, errors.SchedulerError) and cause.kind in ("parse", "timeout"):
                advice = "Look for a device that hangs with `dmesg`, or save the file again."
                self._add(
                    check,
                    [
                        faults.fault(
                            check, "unknown", "the hardware", "could not be read", str(cause), "inspect", advice
                        )
                    ],
                )
            else:
                self._skipped[check] = str(cause)
            return None

    def _add(self, check: str, found: Any) -> None:
        self._faults += found
        self._skipped.pop(check, None)

    def _gpus(self) -> Optional[nvidia.Reading]:
        tool = self._nvidia
        reading = self._attempt("gpu", lambda: tool.read(self._has_just_booted)) if tool else None
        if reading and reading.driver_error:
            self._skipped["gpu"] = f"nvidia-smi finds no GPU: {reading.driver_error}"
            if tool and tool.on_bus:
                advice = "Load or install the driver, and read its complaints with `dmesg`."
                part, problem = "the NVIDIA driver", "does not work"
                self._add(
                    "gpu", [faults.fault("gpu", "warning", part, problem, reading.driver_error, "install", advice)]
                )
        elif reading:
            self._add("gpu", reading.faults)
        return reading

    def _fabric(self, tree: sysfs.Tree) -> None:
        ports = fabric.read_ports(tree)
        if not ports:
            raise host_reader.Skip("This host has no InfiniBand or RoCE port.")
        routed = self._source.about_host_as("routed interfaces", _routed, sources.texts) or []
        self._add("fabric", fabric.port_faults(ports, routed, self._has_just_booted))
        now = {port.title: dict(port.counters) for port in ports}
        self._faults += (
            self._source.about_host_as(
                "earlier counters",
                lambda host: kernel.earlier_reading(now, kernel_log.DAY_S, host.may_change),
                lambda kept: list(
                    fabric.counter_faults(ports, dict(dict(kept).get("values", {})), dict(kept).get("age_s", 0))
                ),
            )
            or []
        )

    def _kernel_log(self, tree: Optional[sysfs.Tree], reading: Optional[nvidia.Reading]) -> None:
        if self._source.has(kernel_log.FILE):
            lines = kernel_log.lines_that_matter(self._source.read(kernel_log.FILE, "").text(), None)
        elif self._uptime_s is None:
            return
        else:
            lines = self._source.about_host_as("kernel log", _log, _lines) or []
        gpus = {gpu.address: gpu for gpu in (reading.gpus if reading else None) or ()}
        read_only = (
            self._source.about_host_as("read-only", file_systems.read_only_devices, sources.texts) if lines else None
        )

        def works_now(event: kernel_log.Event) -> bool:
            if event.kind == "disk":
                return read_only is not None and event.name not in read_only
            if event.kind == "nvme":
                return bool(tree and tree.text(f"/sys/class/nvme/{event.name}/state") == "live")
            is_old = (event.age_s or 0) > kernel_log.DAY_S
            if event.kind == "pci":  # a device that stayed away shows in the other checks
                return is_old
            if event.kind == "nvswitch":
                return is_old and bool(reading and reading.gpus and not reading.faults)
            meant = [gpu for address, gpu in gpus.items() if event.kind == "nvidia" and event.name in ("", address)]
            return bool(meant) and all(
                gpu.recovery_action == "None" or (is_old and not gpu.recovery_action) for gpu in meant
            )

        found = kernel_log.log_faults(lines, works_now, {address: gpu.title for address, gpu in gpus.items()})
        told = {each["part"] for each in self._faults if each["status"] == "critical"}
        self._add("kernel", [each for each in found if each["part"] not in told])

    def _of_the_system(self, job_parents: Sequence[str], reading: Optional[nvidia.Reading]) -> None:
        on_gpus = {pid for gpu in (reading.gpus if reading else None) or () for pid in gpu.pids}
        survey = self._source.about_host_as(
            "processes",
            lambda host: processes.survey(host, job_parents, on_gpus),
            lambda row: processes.Survey(bool(row[0]), *map(sources.texts, row[1:])),
        )
        if survey and self._file_systems:
            self._add("processes", processes.process_faults(survey))
            self._add("disk", self._file_systems.space_faults(survey.has_jobs))
            if self._file_systems.mounts:
                self._add("mounts", self._file_systems.mount_faults(self._has_just_booted))

    def result(self, job_parents: Sequence[str]) -> Result:
        """`job_parents` names the programs that start jobs, if this host is a node."""
        reading, tree, own = self._gpus(), None, None
        if self._uptime_s is not None:
            tree = self._attempt("fabric", lambda: sysfs.read_tree(self._source))
            self._of_the_system(job_parents, reading)
            mounts = (self._file_systems.mounts if self._file_systems else None) or ()
            own = self._source.about_host_as(
                "machine", profile.machine, lambda row: profile.profile(row, tree, reading, mounts)
            )
        if tree:
            whole = tree
            self._attempt("fabric", lambda: self._fabric(whole))
            if error_counts.has_edac(tree):
                self._add("kernel", error_counts.memory_faults(tree))
            if error_counts.amd_cards(tree):
                self._add("gpu", error_counts.amd_faults(tree))
        self._attempt("kernel", lambda: self._kernel_log(tree, reading))
        if self._has_commands and self._may_change:
            self._add("command", self._commands.failures())
        else:
            self._skipped["command"] = (
                "None is run in check mode, or for a recording that lacks them."
                if self._has_commands
                else "None was given."
            )
        return Result(self._faults, self._skipped, own, reading.driver_error if reading else None)
