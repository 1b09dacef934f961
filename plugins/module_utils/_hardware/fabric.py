# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""InfiniBand, Omni-Path and RoCE ports. A port that is down is at fault only where something shows that it is used."""

import collections
from typing import Collection, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import faults, sysfs
from ansible_collections.hpc.scheduler.plugins.module_utils._model import snapshot, wording

_CEILING = 255  # link_downed stops here
_LEAST_GROWTH = {"link_downed": 3, "local_link_integrity_errors": 1, "excessive_buffer_overrun_errors": 1}
_SYMBOL_ERRORS_AN_HOUR = 120
_CABLE = "Check the cable and its port on the switch."


class Port(NamedTuple):
    device: str
    number: str
    board: str
    link_layer: str
    firmware: str
    state: str
    physical_state: str
    rate: str
    interfaces: Sequence[str]
    counters: Mapping[str, Optional[int]]

    @property
    def title(self) -> str:
        return f"port {self.number} of {self.device}"

    @property
    def is_active(self) -> bool:
        return "ACTIVE" in self.state

    @property
    def gigabits(self) -> int:
        return faults.number(self.rate) or 0


def read_ports(tree: sysfs.Tree) -> List[Port]:
    """Without virtual functions, which share the port of their card."""
    return [
        Port(
            device=device,
            number=number,
            board=tree.text(f"{card}/board_id"),
            link_layer=tree.text(f"{port}/link_layer"),
            firmware=tree.text(f"{card}/fw_ver"),
            state=state,
            physical_state=tree.text(f"{port}/phys_state"),
            rate=tree.text(f"{port}/rate"),
            interfaces=[
                name
                for name, index in tree.find(rf"{card}/device/net/([^/]+)/dev_port")
                if index == str(int(number) - 1)
            ],
            counters={name: faults.number(tree.text(f"{port}/counters/{name}")) for name in sysfs.COUNTERS},
        )
        for port, card, device, number, state in tree.find(
            r"((/sys/class/infiniband/([\w-]+))/ports/([0-9]{1,4}))/state"
        )
        if not tree.text(f"{card}/device/physfn")
    ]


def _why_due(port: Port, like: Sequence[Port], routed: Collection[str]) -> Optional[str]:
    active = collections.Counter(each.device for each in like if each.is_active)
    cards = {each.device for each in like}
    better = sum(active[card] > active[port.device] for card in cards)
    # Of a card's ports, only those count that its like use too.
    in_use = sum(each.is_active and each.number == port.number for each in like)
    if port.board and 2 * min(better, in_use) > len(cards):
        return f"it is up on {in_use} of {len(cards)} like cards"
    return next((f"{name} has an address" for name in port.interfaces if name in routed), None)


def port_faults(ports: Sequence[Port], routed: Collection[str], has_just_booted: bool) -> Iterator[snapshot.FaultFacts]:
    """`routed` names the network interfaces that have an address."""
    status = "warning" if has_just_booted else "critical"
    alike: Dict[Tuple[str, str], List[Port]] = collections.defaultdict(list)
    for port in ports:
        alike[port.board, port.link_layer].append(port)
    for port in ports:
        like, states = alike[port.board, port.link_layer], f"{port.state}, {port.physical_state}"
        rates = sorted(each.gigabits for each in like if each.is_active)
        if "INIT" in port.state and "LinkUp" in port.physical_state:
            advice = "Check that the subnet manager runs, with `sminfo`."
            yield faults.fault(
                "fabric", status, port.title, "has a link that nothing has set up", states, "inspect", advice
            )
        elif "DOWN" in port.state:
            why = _why_due(port, like, routed)
            if why:
                yield faults.fault("fabric", status, port.title, "is down", f"{states}; {why}", "reseat", _CABLE)
        elif port.is_active and port.board and 0 < port.gigabits < rates[(len(rates) - 1) // 2]:
            evidence = f"{port.rate}, and most like ports have {rates[(len(rates) - 1) // 2]}"
            yield faults.fault("fabric", "warning", port.title, "is slow", evidence, "reseat", _CABLE)


def counter_faults(
    ports: Sequence[Port], earlier: Mapping[str, Mapping[str, Optional[int]]], age_s: float
) -> Iterator[snapshot.FaultFacts]:
    """`earlier` has the counters of each port, by its title, as they were `age_s` ago."""
    least = {**_LEAST_GROWTH, "symbol_error": _SYMBOL_ERRORS_AN_HOUR * max(1.0, age_s / 3600)}
    for port in (port for port in ports if port.is_active):
        before = earlier.get(port.title, {})
        growth = {
            name: now - (before[name] or 0)
            for name, now in port.counters.items()
            if now and before.get(name) is not None
        }
        signs = [
            f"{name} grew by {more} in {wording.duration(age_s)}"
            for name, more in growth.items()
            if more >= least[name]
        ]
        if not signs and port.counters["link_downed"] == _CEILING:
            signs = [f"link_downed is at its ceiling of {_CEILING}"]
        if signs:
            advice = f"{_CABLE} Then clear the counters with `perfquery -R`."
            yield faults.fault(
                "fabric", "warning", port.title, "flaps or has errors", ", ".join(signs), "reseat", advice
            )
