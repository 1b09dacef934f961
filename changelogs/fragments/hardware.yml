---
major_changes:
  - >-
    The new module ``host_info`` and the section ``host`` look at GPUs, InfiniBand and RoCE ports, the kernel's log, shared
    mounts, free space and processes, with no configuration.
minor_changes:
  - health_check role - ``host_outlier`` finds the node that differs from its like, and the HTML report shows the groups.
  - The policy takes ``host_commands``, and a finding has a ``remedy``.
breaking_changes:
  - >-
    A fault of the hardware is now a finding. It can fail the gate, make ``health_check_drain`` drain the node, or fail the
    check of ``rolling_maintenance``. To keep the old verdict, put ``host_gpu``, ``host_fabric``, ``host_kernel``,
    ``host_processes`` and ``host_outlier`` under ``skip`` in the policy, and waive the new findings of ``host_disk`` and
    ``host_mounts``.
  - >-
    health_check role - ``health_check_drain`` drains no node for a fault that most of the checked nodes share. Use
    ``node_state`` if you want them drained.
