# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The names of maintenance windows."""

# Where a scheduler keeps no other sign of who made a reservation, this stands before the name that the user gave.
PREFIX = "hpc_window_"
