---
- name: Gather the schedulers' facts
  hosts: all
  gather_facts: false
  roles:
    - hpc.scheduler.facts
  tasks:
    - name: Show each cluster's facts
      ansible.builtin.debug:
        msg: "{{ ansible_facts.hpc | dict2items | rejectattr('key', 'in', ['config', 'diag']) | items2dict }}"
      when: inventory_hostname in facts_grouping.query_hosts
