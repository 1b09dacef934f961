---
- name: Find the hosts of the nodes
  hosts: all
  gather_facts: false
  tasks:
    - name: Look the nodes up in the inventory # noqa: run-once[task]
      hpc.scheduler._return:
        step: choose
      register: return_to_service_choice
      run_once: true

    - name: Group their hosts # noqa: run-once[task]
      ansible.builtin.add_host:
        name: "{{ item.host }}"
        groups: return_to_service_hosts
        return_to_service_host: "{{ item }}"
        return_to_service_query_host: "{{ return_to_service_choice.query_host }}"
      loop: "{{ return_to_service_choice.hosts }}"
      loop_control:
        label: "{{ item.host }}"
      changed_when: false
      run_once: true

- name: Check, resume and prove the nodes
  hosts: return_to_service_hosts
  gather_facts: false
  tasks:
    - name: Take the steps of rolling maintenance that follow the work
      ansible.builtin.import_role:
        name: hpc.scheduler.rolling_maintenance
        tasks_from: return_to_service
