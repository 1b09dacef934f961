# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The option that turns a listing into a short table."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  brief:
    description:
      - Return only C(msg), a sentence, and C(lines), a table of at most 20 lines that is meant for people.
      - Like rows are folded into one, and the rows that do not fit are counted.
    type: bool
    default: false
    version_added: 1.2.0
"""
