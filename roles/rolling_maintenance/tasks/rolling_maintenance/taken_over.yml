---
# The node got another reason during the work: from a person, or from the scheduler, which has found a fault.
- name: Fail where the reboot replaced the role's reason
  ansible.builtin.fail:
    msg: >-
      The node is still out, with the reason "{{ rolling_maintenance_holder.reason }}".
      Resume it by hand, and give `scontrol reboot` no `reason=`.
  when: >-
    rolling_maintenance_holder.reason | default('', true) is search(' : reboot (issued|complete)')

- name: See who holds the node
  hpc.scheduler.node_info:
    names: ["{{ rolling_maintenance_node }}"]
    scheduler: "{{ facts_options.scheduler | default(omit) }}"
    bin_path: "{{ facts_options.bin_path | default(omit) }}"
    timeout: "{{ facts_options.timeout | default(omit) }}"
  delegate_to: "{{ rolling_maintenance_query_host }}"
  register: rolling_maintenance_now

- name: Leave the node to the person, or count it as failed
  ansible.builtin.set_fact:
    rolling_maintenance_progress: >-
      {{ rolling_maintenance_progress | combine({
           'outcome': 'left_alone' if rolling_maintenance_now.nodes | map(attribute='admin_disabled') is any else 'failed',
           'message': 'the work is done, but it is now ' ~ [rolling_maintenance_holder.state, rolling_maintenance_holder.reason] | select | join(': ')}) }}
