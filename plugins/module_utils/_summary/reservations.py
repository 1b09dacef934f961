# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reservations as users get them."""

from typing import List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, records, snapshot


def reservation_records(reservations: Sequence[records.Reservation]) -> List[snapshot.ReservationFacts]:
    return [
        snapshot.ReservationFacts(
            name=each.name,
            hostlist=None if each.nodes is None else hostlists.fold(each.nodes),
            node_count=None if each.nodes is None else len(each.nodes),
            starts_at=each.starts_at,
            ends_at=each.ends_at,
            maintenance=each.maintenance,
        )
        for each in sorted(reservations, key=lambda each: (each.starts_at or 0, each.name))
    ]
