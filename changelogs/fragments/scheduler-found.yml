---
minor_changes:
  - hpc_diag - a task that fails because the host has no scheduler returns ``scheduler_found`` as false.
