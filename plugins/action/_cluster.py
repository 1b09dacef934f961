# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the role facts."""

from ansible_collections.hpc.scheduler.plugins.plugin_utils._cluster_action import ClusterAction


class ActionModule(ClusterAction):
    pass
