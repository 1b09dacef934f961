---
# The admin's tasks.
- name: Find that the node's job has ended by itself
  ansible.builtin.command: test -e /var/tmp/job-ended
  changed_when: false
  when: inventory_hostname.endswith('1')

- name: Interrupt the run # noqa: run-once[task]
  ansible.builtin.command: kill -TERM {{ ansible_pid }}
  changed_when: true
  delegate_to: localhost
  run_once: true
  when: run == 'interrupted'

- name: Fail on the third node
  ansible.builtin.fail:
    msg: No space left for the new kernel
  when: run == 'failing' and inventory_hostname.endswith('3')

- name: Ask Slurm for the reboot
  ansible.builtin.command: scontrol reboot n1
  changed_when: true
  when: inventory_hostname == 'n1'
