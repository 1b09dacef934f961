---
# Ansible reads `delegate_to` even when the whole role is skipped.
rolling_maintenance_query_host: "{{ rolling_maintenance_run.query_host | default(inventory_hostname) }}"
