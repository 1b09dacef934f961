---
# The plan sets it. Ansible reads `delegate_to` even when the whole role is skipped.
rolling_maintenance_query_host: "{{ inventory_hostname }}"
rolling_maintenance_steps: [connect, drain, wait, tasks, reboot, check, resume, canary]
# The step comes first, because OpenPBS cuts a long reason short.
rolling_maintenance_failure_reasons: >-
  {{ dict(rolling_maintenance_steps | zip(
       rolling_maintenance_steps | map('regex_replace', '(.+)', 'FAILED (\1): ')
       | product([rolling_maintenance_own_reason]) | map('join'))) }}
rolling_maintenance_former_reasons: "{{ rolling_maintenance_failure_reasons.values() | list }}"
rolling_maintenance_places:
  - "{{ [playbook_dir, rolling_maintenance_tasks | expanduser] | path_join }}"
  - "{{ rolling_maintenance_tasks | expanduser | realpath }}"
rolling_maintenance_file: "{{ rolling_maintenance_places | select('file') | first | default('') }}"
rolling_maintenance_node: "{{ rolling_maintenance_plan.nodes[inventory_hostname] }}"
rolling_maintenance_hosts: "{{ rolling_maintenance_plan.batches[rolling_maintenance_batch] }}"
# The hosts of a batch move in step, so those that have come as far as this host are those that have not failed.
rolling_maintenance_peers: >-
  {{ rolling_maintenance_hosts | zip(rolling_maintenance_hosts | map('extract', hostvars, ['rolling_maintenance_progress', 'step']))
     | selectattr(1, 'eq', rolling_maintenance_progress.step)
     | map('first') | map('extract', rolling_maintenance_plan.nodes) | list }}
rolling_maintenance_failures: >-
  {{ rolling_maintenance_outcomes.values() | selectattr('outcome', 'eq', 'failed') | list | length }}
rolling_maintenance_held: "{{ rolling_maintenance_drained.changed_nodes + rolling_maintenance_drained.unchanged_nodes }}"
rolling_maintenance_holder: "{{ rolling_maintenance_resumed.left_alone | selectattr('name', 'eq', rolling_maintenance_node) | first }}"
