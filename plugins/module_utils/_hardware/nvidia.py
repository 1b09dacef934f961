# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""NVIDIA's GPUs, as nvidia-smi shows them. Lifetime counts and corrected errors are never judged."""

import collections
import os
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence
from xml.etree import ElementTree

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import faults
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources, this_host

FILE = "nvidia-smi.xml"
_PATIENCE_S = 30
_LINKS_S = 10
_MOST_RETIRED_PAGES = 60
_IDENTITIES = re.compile(rb"<(serial|uuid|pdi|chassis_serial_number|clusterUuid|process_name)>[^<]*|UUID: [\w-]+")
_NO_DRIVER = re.compile(r"couldn't communicate with the NVIDIA driver|couldn't find libnvidia-ml|Driver Not Loaded")
# The element that reads `Yes`, what that means, and the remedy.
_FLAGS = (
    ("remapped_rows/remapped_row_failure", "has run out of spare memory rows", "replace"),
    ("ecc_errors/aggregate/sram_threshold_exceeded", "has had too many SRAM errors", "replace"),
    ("ecc_errors/unrepairable_memory", "has memory that can't be repaired", "replace"),
    ("gpu_reset_status/reset_required", "needs a reset", "reset"),
    ("gpu_reset_status/drain_and_reset_recommended", "needs a reset", "reset"),
    ("remapped_rows/remapped_row_pending", "waits to repair its memory", "reset"),
    ("retired_pages/pending_retirement", "waits to repair its memory", "reset"),
    ("retired_pages/pending_blacklist", "waits to repair its memory", "reset"),
    ("ecc_errors/channel_repair_pending", "waits to repair its memory", "reset"),
    ("ecc_errors/tpc_repair_pending", "waits for a repair", "reset"),
)


class Gpu(NamedTuple):
    number: int
    address: str
    model: str
    vbios: str
    ecc_mode: str
    recovery_action: Optional[str]  # None where the driver is too old to tell
    pids: Sequence[int]

    @property
    def title(self) -> str:
        return f"GPU {self.number} ({self.address})"


class Reading(NamedTuple):
    gpus: Optional[List[Gpu]]  # None where nvidia-smi gave no listing
    faults: List[snapshot.FaultFacts]
    driver: Optional[str] = None
    driver_error: Optional[str] = None  # no fault unless this host is meant to have GPUs
    links: Optional[int] = None


def _anonymous(chunks: Iterator[bytes]) -> Iterator[bytes]:
    def blank(lines: bytes) -> bytes:
        return _IDENTITIES.sub(lambda match: b"<%s>" % match.group(1) if match.group(1) else b"UUID: ", lines)

    return replies.in_whole_records(chunks, b"\n", blank)


def _bus(host: this_host.Host) -> List[List[str]]:
    """The address of each NVIDIA GPU on the PCI bus, and whether nvidia-smi must show it to this process."""
    cards = [
        folder
        for folder in host.glob("/sys/bus/pci/devices/*")
        if (host.text(f"{folder}/vendor") or "").startswith("0x10de")
        and (host.text(f"{folder}/class") or "").startswith(("0x0300", "0x0302"))
    ]
    drivers = {folder: os.path.basename(os.path.realpath(f"{folder}/driver")) for folder in cards}
    # A job or a container may use only some of the devices.
    usable = [path for path in host.glob("/dev/nvidia[0-9]*") if os.access(path, os.R_OK)]
    sees_all = len(usable) >= list(drivers.values()).count("nvidia")
    return [
        [os.path.basename(folder), "due" if driver == "nvidia" and sees_all else ""]
        for folder, driver in drivers.items()
        if driver != "vfio-pci"
    ]


def _text(element: ElementTree.Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _gpu(number: int, element: ElementTree.Element) -> Gpu:
    action = _text(element, "gpu_recovery_action")
    pids = (faults.number(each.text) for each in element.iterfind("processes/process_info/pid"))
    return Gpu(
        number=number,
        address=faults.pci_address(element.get("id", "")),
        model=_text(element, "product_name"),
        vbios=_text(element, "vbios_version"),
        ecc_mode=_text(element, "ecc_mode/current_ecc"),
        recovery_action=action if re.fullmatch(r"None|(GPU |Node )?(Reset|Reboot)|Drain .*", action) else None,
        pids=[pid for pid in pids if pid],
    )


def _broken(gpu: Gpu, element: ElementTree.Element) -> Optional[snapshot.FaultFacts]:
    """The one sign with the most costly remedy, since the others follow from it."""
    texts = {text.strip() for text in element.itertext()}
    signs = [
        (problem, f"{path.rpartition('/')[2]}: Yes", remedy)
        for path, problem, remedy in _FLAGS
        if _text(element, path) == "Yes"
    ]
    if "GPU is lost" in texts:
        signs.append(("is lost", "GPU is lost", "reseat"))
    if gpu.recovery_action not in (None, "None"):
        remedy = "reboot" if "Reboot" in str(gpu.recovery_action) else "reset"
        signs.append((f"needs a {remedy}", f"gpu_recovery_action: {gpu.recovery_action}", remedy))
    if "GPU requires reset" in texts:
        signs.append(("needs a reset", "GPU requires reset", "reset"))
    signs.sort(key=lambda sign: ("replace", "reseat", "reboot", "reset").index(sign[2]))
    return faults.fault("gpu", "critical", gpu.title, *signs[0]) if signs else None


def _worn(gpu: Gpu, element: ElementTree.Element) -> Iterator[snapshot.FaultFacts]:
    counts = [
        (each.tag, each.text) for each in element.iterfind("ecc_errors/volatile/*") if "uncorrectable" in each.tag
    ]
    counts.append(("double_bit", _text(element, "ecc_errors/volatile/double_bit/total")))
    evidence = ", ".join(f"{tag}: {text}" for tag, text in counts if faults.number(text))
    if evidence:
        yield faults.fault("gpu", "warning", gpu.title, "has had uncorrectable memory errors", evidence, "reset")
    retired = sum(faults.number(each.text) or 0 for each in element.iterfind("retired_pages/*/retired_count"))
    if retired >= _MOST_RETIRED_PAGES:
        yield faults.fault("gpu", "warning", gpu.title, "has few spare pages left", f"{retired} retired", "replace")


def _gpu_faults(gpu: Gpu, element: ElementTree.Element, has_just_booted: bool) -> Iterator[snapshot.FaultFacts]:
    broken = _broken(gpu, element)
    yield from [broken] if broken else _worn(gpu, element)
    slowdowns = [
        each.tag.partition("_reason_")[2]
        for group in ("clocks_event_reasons", "clocks_throttle_reasons")
        for each in element.iterfind(f"{group}/*")
        if "_reason_hw_" in each.tag and (each.text or "").strip() == "Active"
    ]
    if slowdowns:
        advice = "Check its cooling and the host's power supplies."
        yield faults.fault(
            "gpu", "warning", gpu.title, "is throttled", f"{', '.join(slowdowns)}: Active", "inspect", advice
        )
    state, summary = _text(element, "fabric/state"), _text(element, "fabric/health/summary")
    if summary == "Unhealthy" or state in ("Not Started", "In Progress"):
        status = "warning" if has_just_booted and summary != "Unhealthy" else "critical"
        evidence, advice = f"fabric: {state}, {summary or 'N/A'}", "Check the service nvidia-fabricmanager and its log."
        yield faults.fault("gpu", status, gpu.title, "has no working NVLink fabric", evidence, "inspect", advice)


def _complaints(text: str, exit_code: int) -> Iterator[snapshot.FaultFacts]:
    """What nvidia-smi says in place of its listing, or beside it."""
    lost = re.findall(r"Unable to determine the device handle for (?:GPU|gpu)[^\n]{0,100}", text)
    for line in dict.fromkeys(lost):
        yield faults.fault("gpu", "critical", f"the GPU at {faults.pci_address(line)}", "is lost", line, "reseat")
    if "Driver/library version mismatch" in text:
        problem = "differs from its library, which was updated"
        yield faults.fault("gpu", "critical", "the NVIDIA driver", problem, "Driver/library version mismatch", "reboot")
    elif exit_code in (8, 10, 15) and not lost:
        evidence = f"nvidia-smi exited with {exit_code}"
        yield faults.fault("gpu", "critical", "a GPU", "is lost, or lacks power or interrupts", evidence, "reseat")
    elif exit_code == 14 or "infoROM is corrupted" in text:
        yield faults.fault("gpu", "warning", "a GPU", "has a corrupt infoROM", "infoROM is corrupted", "replace")


def link_faults(text: str, gpus: Sequence[Gpu]) -> Iterator[snapshot.FaultFacts]:
    """Links that are down on all GPUs alike have no bridge, so only a GPU with fewer than its like is at fault."""
    blocks = dict(re.findall(r"(?m)^GPU ([0-9]{1,4}):.*((?:\n[ \t]+Link.*)+)", text))
    up = {gpu.number: blocks[str(gpu.number)].count("GB/s") for gpu in gpus if str(gpu.number) in blocks}
    most: Dict[str, int] = collections.defaultdict(int)
    for gpu in gpus:
        most[gpu.model] = max(most[gpu.model], up.get(gpu.number, 0))
    for gpu in gpus:
        if 0 < up.get(gpu.number, 0) < most[gpu.model] and "inactive" in blocks[str(gpu.number)]:
            evidence = f"{up[gpu.number]} are up, and {most[gpu.model]} on a like GPU"
            yield faults.fault("gpu", "warning", gpu.title, "has NVLinks that are down", evidence, "reset")


class Nvidia:
    """It starts nvidia-smi as it is made."""

    def __init__(self, source: sources.Source) -> None:
        self._source = source
        self._program = source.about_host_as("nvidia-smi", lambda host: host.program("nvidia-smi") or "", str)
        self.on_bus = source.about_host_as("NVIDIA GPUs", _bus, dict) or {}
        self._call = replies.Call(FILE, (self._program or "", "-q", "-x"), _anonymous, _PATIENCE_S, is_local=True)
        source.start([self._call] if self._program else [])

    def _links(self) -> str:
        argv = (self._program or "", "nvlink", "-s")
        try:
            return self._source.run(replies.Call("nvlink.txt", argv, _anonymous, _LINKS_S, is_local=True)).text()
        except errors.SchedulerError:  # the listing has already shown that the driver answers
            return ""

    def _listed(self, document: str, found: List[snapshot.FaultFacts], has_just_booted: bool) -> Reading:
        try:
            root = ElementTree.fromstring(document)  # it begins at its root, so it can declare no entities
        except (ElementTree.ParseError, ValueError) as error:
            raise errors.ParseError(f"the XML of nvidia-smi is damaged or cut off ({error})") from error
        gpus = []
        for number, element in enumerate(root.iterfind("gpu")):
            gpus.append(_gpu(number, element))
            found += _gpu_faults(gpus[-1], element, has_just_booted)
        due = {faults.pci_address(address) for address, is_due in self.on_bus.items() if is_due}
        for address in sorted(due - {gpu.address for gpu in gpus}):
            evidence = "it is on the PCI bus, and nvidia-smi does not list it"
            found.append(faults.fault("gpu", "critical", f"the GPU at {address}", "is lost", evidence, "reseat"))
        links = self._links() if len(gpus) > 1 and not found else ""
        found += link_faults(links, gpus)
        return Reading(gpus, found, _text(root, "driver_version") or None, links=links.count("GB/s") if links else None)

    def read(self, has_just_booted: bool) -> Reading:
        if self._program == "":
            raise host_reader.Skip("This host has no nvidia-smi.")
        try:
            reply = self._source.run(self._call)
            text = reply.text()
        except errors.SchedulerError as error:
            if error.kind != "timeout":
                raise
            advice = "Look for Xid 119 with `dmesg`, and reboot the host once it is empty."
            evidence = "nvidia-smi gives no answer"
            return Reading(
                None, [faults.fault("gpu", "critical", "the NVIDIA driver", "hangs", evidence, "reboot", advice)]
            )
        before, opening, rest = text.partition("<nvidia_smi_log>")
        body, closing, after = rest.partition("</nvidia_smi_log>")
        said = f"{before}\n{after if closing else body[-2000:]}\n{reply.stderr}"
        found = list(_complaints(said, reply.exit_code))
        if opening and (closing or not found):
            return self._listed(opening + body + closing, found, has_just_booted)
        if found:
            return Reading(None, found)
        if "Insufficient Permissions" in said or "blocked by the operating system" in said or reply.exit_code == 4:
            raise host_reader.Skip("This user may not use the GPUs.")
        if reply.exit_code in (6, 9, 12) or _NO_DRIVER.search(said) or "No devices were found" in said:
            return Reading(None, [], driver_error=" ".join(said.split())[:120] or f"exit status {reply.exit_code}")
        raise errors.ParseError(f"nvidia-smi printed no XML, but {errors.excerpt(said)}. It needs the options `-q -x`")
