---
# Reboots the empty nodes that the gate has drained, if a reset or a reboot is all that they need.
# The gate's next run resumes them.
#   ansible-playbook -i hosts.ini --become reboot-sick-nodes.yml
- name: Reboot the nodes that need only that
  hosts: all
  gather_facts: false
  roles:
    - hpc.scheduler.facts
  tasks:
    - name: Look at the host
      hpc.scheduler.host_info:
      register: own

    - name: Reboot it if it is drained and empty
      ansible.builtin.reboot:
      vars:
        node: "{{ ansible_facts.hpc.node }}"
        remedies: "{{ own.health.findings | selectattr('status', '==', 'critical') | map(attribute='remedy') | list }}"
      when:
        - node is truthy and node.state == 'drained' and (node.reason or '').startswith('health_check')
        - remedies | length > 0 and remedies is subset(['reset', 'reboot'])
