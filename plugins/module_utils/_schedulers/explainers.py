# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each scheduler's explainer. They are not in the registry, because Ansible would pack them into every module."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import explainer, readers


def explainer_for(scheduler: str, reader: readers.Reader) -> explainer.Explainer:
    if scheduler == "slurm":
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import why as slurm_why

        return slurm_why.SlurmExplainer(reader)
    if scheduler == "gridengine":
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import why as gridengine_why

        return gridengine_why.GridEngineExplainer(reader)
    if scheduler in ("torque", "openpbs"):
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import why as pbs_why

        return pbs_why.PbsExplainer(reader)
    return explainer.Explainer(reader)
