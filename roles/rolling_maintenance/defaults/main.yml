---
rolling_maintenance_tasks: ""
rolling_maintenance_reason: rolling maintenance
rolling_maintenance_name: ""
rolling_maintenance_needed: true
rolling_maintenance_take_over: false
rolling_maintenance_state_dir: ~/.local/state/hpc.scheduler
rolling_maintenance_batch_size: 1
rolling_maintenance_max_failures: 0
rolling_maintenance_reboot: false
rolling_maintenance_reboot_options: {}
rolling_maintenance_policy: "{{ health_check_policy | default({}) }}"
rolling_maintenance_canary: false
rolling_maintenance_canary_user: ""
rolling_maintenance_canary_options: {}
rolling_maintenance_drain_timeout: 172800
rolling_maintenance_boot_timeout: 1800
rolling_maintenance_return_timeout: 300
rolling_maintenance_sleep: 10
