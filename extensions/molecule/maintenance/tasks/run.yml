---
# A run of the role in a process of its own, which can be interrupted. Both clusters do this side by side.
- name: Run the role
  ansible.builtin.shell: >-
    exec ansible-playbook hpc.scheduler.rolling_maintenance -i {{ lab_register | quote }}/{{ lab }}/ssh-inventory.json
    -l {{ nodes }} -e ansible_pid=$$ -e {{ settings | to_json | quote }}
    >{{ log | quote }} 2>&1
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    settings:
      run: "{{ run }}"
      hpc_query_host: head
      rolling_maintenance_tasks: "{{ playbook_dir }}/tasks/work.yml"
      rolling_maintenance_batch_size: 3
      rolling_maintenance_max_failures: 1
      rolling_maintenance_sleep: 1
      rolling_maintenance_drain_timeout: 120
      rolling_maintenance_boot_timeout: 120
      rolling_maintenance_canary: "{{ run == 'failing' }}"
      rolling_maintenance_reboot: true
      rolling_maintenance_reboot_options:
        reboot_command: /usr/local/bin/lab-reboot
        boot_time_command: cat /run/booted-$(hostname)
  environment:
    ANSIBLE_PIPELINING: "1"
    ANSIBLE_FORCE_COLOR: "0"
  register: ran
  changed_when: true
  failed_when: false

- name: Let the first node's job end, which it does by itself soon after the drain # noqa: risky-shell-pipe (it polls)
  ansible.builtin.shell: timeout 60 sh -c "until [ \$({{ list_running }} | wc -l) = 1 ]; do sleep 0.5; done"
  changed_when: false

- name: Ask the scheduler's own commands
  ansible.builtin.shell: "{{ list_drained }}; echo jobs; {{ list_running }}; echo boots; cd /run; grep -l '^[1-9]' booted-*; true"
  register: seen
  changed_when: false

- name: Compare with what is expected
  ansible.builtin.assert:
    that:
      - ran.rc != 0
      - seen.stdout_lines | join(' ') | replace(prefix, '') == expected
      - lines | map('replace', 'NODE', prefix) | reject('in', lookup('ansible.builtin.file', log)) | list == []
    fail_msg: "{{ seen.stdout_lines }} {{ lookup('ansible.builtin.file', log) }}"
