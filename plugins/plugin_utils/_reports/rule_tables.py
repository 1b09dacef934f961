# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reservations, licences, limits and fair share as tables, for the forms that people read."""

from collections.abc import Iterator
from typing import NamedTuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import rules, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    LicenseFacts,
    LimitFacts,
    ReservationFacts,
    ShareFacts,
    Snapshot,
)


class Row(NamedTuple):
    name: str
    detail: str
    figures: tuple[str, ...]
    used: float | None
    whole: float | None


class Table(NamedTuple):
    heading: str
    columns: tuple[str, ...]
    rows: list[Row]
    total: int


def _reservation(each: ReservationFacts) -> Row:
    times = (wording.moment(at) if at else "?" for at in (each["starts_at"], each["ends_at"]))
    figures = ("?" if each["node_count"] is None else str(each["node_count"]), *times)
    return Row(each["name"], "for maintenance" if each["maintenance"] else "", figures, used=None, whole=None)


def _license(each: LicenseFacts) -> Row:
    figures = f"{each['free']} free" if each["total"] is None else f"{each['used']} of {each['total']}"
    return Row(name=each["name"], detail="", figures=(figures,), used=each["used"], whole=each["total"])


def _percent(share: float | None) -> str:
    return "?" if share is None else f"{share:.0%}"


def _limit(limit: LimitFacts) -> Row:
    whom = limit["holder"] or ("" if limit["per"] == "total" else f"each {limit['per']}")
    allowed = rules.amount(limit["max"], limit["unit"])
    return Row(
        name=rules.owner_of(limit["scope"], limit["name"]),
        detail=limit["setting"] + (f" for {whom}" if whom else ""),
        figures=(allowed, "" if limit["used"] is None else str(limit["used"])),
        used=limit["used"],
        whole=limit["max"],
    )


def _share(share: ShareFacts) -> Row:
    return Row(
        name=share["user"] or f"Account {share['account']}",
        detail=f"in {share['account']}" if share["user"] and share["account"] else "",
        figures=(_percent(share["used_share"]), _percent(share["target_share"])),
        used=share["used_share"],
        whole=share["target_share"],
    )


def rule_tables(facts: Snapshot) -> Iterator[Table]:
    """Only those that have rows. Facts of an earlier release have none of these sections."""
    if reservations := facts.get("reservations"):
        rows = list(map(_reservation, reservations))
        yield Table("Reservations", ("Reservation", "Nodes", "From", "Until"), rows, facts["reservations_count"] or 0)
    if licenses := facts.get("licenses"):
        yield Table("Licences", ("Licence", "In use"), list(map(_license, licenses)), facts["licenses_count"] or 0)
    if limits := facts.get("limits"):
        yield Table("Limits", ("Limit", "Allows", "In use"), list(map(_limit, limits)), facts["limits_count"] or 0)
    if shares := facts.get("shares"):
        yield Table(
            "Fair share",
            ("User or account", "Has used", "Is entitled to"),
            list(map(_share, shares)),
            facts["shares_count"] or 0,
        )
