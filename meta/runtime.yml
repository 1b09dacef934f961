---
requires_ansible: ">=2.16.0"
action_groups:
  all:
    - canary_job
    - host_info
    - hpc_diag
    - hpc_facts
    - job_info
    - maintenance_window
    - node_info
    - node_state
    - queue_info
    - queue_state
    - scheduler_wait
    - usage_info
