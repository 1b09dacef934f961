---
# Nothing here changes the cluster, and any failure ends the play.
# Under another strategy than linear, every host runs this task.
- name: Check that the hosts move in step # noqa: run-once[task]
  ansible.builtin.fail:
    msg: >-
      The role makes its own batches from all hosts of the play, so no node was drained.
      Remove `serial` and `strategy` from the play, and set rolling_maintenance_batch_size.
  when: ansible_play_batch | length != ansible_play_hosts | length or inventory_hostname != ansible_play_batch[0]
  run_once: true

- name: Find the cluster
  ansible.builtin.import_role:
    name: hpc.scheduler.facts
    tasks_from: clusters

- name: Start the account # noqa: run-once[task]
  ansible.builtin.set_fact:
    rolling_maintenance_query_host: "{{ facts_query_hosts[inventory_hostname] }}"
    rolling_maintenance_own_reason: "{{ rolling_maintenance_reason }}"
    rolling_maintenance_open: []
    rolling_maintenance_outcomes: {}
  run_once: true

- name: Check the variables
  ansible.builtin.fail:
    msg: "{{ rolling_maintenance_mistake }} No node was drained."
  when: rolling_maintenance_mistake is truthy
  vars:
    rolling_maintenance_text: "{{ lookup('ansible.builtin.file', rolling_maintenance_file) }}"
    rolling_maintenance_early_end: '(?m)^[^#\n]*\bmeta:\s*\W?end_(host|batch|play|role)\b'
    rolling_maintenance_mistake: >-
      {%- if not facts_one_cluster -%}
      The play's hosts have the query hosts {{ facts_speakers | map('extract', facts_query_hosts) | join(' and ') }}.
      Maintain one cluster in each play.
      {%- elif not rolling_maintenance_tasks and not rolling_maintenance_reboot | bool -%}
      There is nothing to do. Name a file of tasks in rolling_maintenance_tasks, or set rolling_maintenance_reboot.
      {%- elif rolling_maintenance_tasks and not rolling_maintenance_file -%}
      rolling_maintenance_tasks names no file. Looked for {{ rolling_maintenance_places | unique | join(' and ') }}.
      {%- elif rolling_maintenance_tasks and rolling_maintenance_text is not search('(?m)^[^#\n]*:') -%}
      {{ rolling_maintenance_file }} holds no task. Give a file with a list of tasks.
      {%- elif rolling_maintenance_tasks and rolling_maintenance_text is search(rolling_maintenance_early_end) -%}
      {{ rolling_maintenance_file }} ends the play or the role with `meta`, which would leave the node drained.
      Skip the remaining tasks with `when` instead.
      {%- elif facts_options.replay | default('') and not ansible_check_mode -%}
      facts_options names a recording in `replay`, which works only in check mode. Add `--check`, or remove it.
      {%- elif rolling_maintenance_max_failures | int < 0 -%}
      rolling_maintenance_max_failures is below 0. Give a number of nodes.
      {%- elif [rolling_maintenance_drain_timeout, rolling_maintenance_boot_timeout, rolling_maintenance_return_timeout,
                rolling_maintenance_sleep] | map('int') | min < 1 -%}
      The role's timeouts and rolling_maintenance_sleep are seconds. Give at least 1 for each.
      {%- endif -%}

# Ansible's own parser finds wrong syntax and unknown modules. The tag keeps the skipped tasks out of the output.
- name: Load the tasks without running them
  ansible.builtin.include_tasks:
    file: "{{ rolling_maintenance_file }}"
    apply:
      when: false
      tags: [never]
  when: rolling_maintenance_tasks is truthy

- name: Ask the scheduler # noqa: run-once[task]
  delegate_to: "{{ rolling_maintenance_query_host }}"
  run_once: true
  check_mode: true
  diff: false
  block:
    - name: Find the nodes, and the drains of an earlier run
      hpc.scheduler.node_state:
        nodes: "*"
        state: resumed
        reason: "{{ rolling_maintenance_own_reason }}"
        former_reasons: "{{ rolling_maintenance_former_reasons }}"
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        backend: "{{ facts_options.backend | default(omit) }}" # one that only reads is refused here
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
        replay: "{{ facts_options.replay | default(omit) }}"
      changed_when: false
      register: rolling_maintenance_survey

    - name: Find the nodes that are powered down
      hpc.scheduler.node_info:
        states: [powered_down]
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
        replay: "{{ facts_options.replay | default(omit) }}"
      register: rolling_maintenance_asleep

    - name: Check that this user sees every job
      hpc.scheduler.scheduler_wait:
        nodes: "*"
        empty: true
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
        replay: "{{ facts_options.replay | default(omit) }}"

    - name: Check the test job's options
      hpc.scheduler.canary_job:
        queues: "{{ rolling_maintenance_canary_options.queues | default(omit) }}"
        account: "{{ rolling_maintenance_canary_options.account | default(omit) }}"
        command: "{{ rolling_maintenance_canary_options.command | default(omit) }}"
        wait_timeout: "{{ rolling_maintenance_canary_options.wait_timeout | default(omit) }}"
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
      become: "{{ true if rolling_maintenance_canary_user else omit }}"
      become_user: "{{ rolling_maintenance_canary_user or omit }}"
      when: rolling_maintenance_canary | bool

- name: Make the batches # noqa: run-once[task]
  ansible.builtin.set_fact:
    rolling_maintenance_plan: >-
      {{ rolling_maintenance_survey | hpc.scheduler.maintenance_plan(
           rolling_maintenance_names, rolling_maintenance_batch_size, policy=rolling_maintenance_policy,
           asleep=rolling_maintenance_asleep.nodes | map(attribute='host') | list, lost=rolling_maintenance_lost) }}
  vars:
    rolling_maintenance_lost: "{{ ansible_play_hosts_all | reject('in', ansible_play_hosts) | list }}"
    rolling_maintenance_names: >-
      {{ facts_node_names
         | combine(dict(rolling_maintenance_lost | zip(
             rolling_maintenance_lost | map('extract', hostvars) | map(attribute='hpc_node_name', default='')))) }}
  run_once: true

- name: Show the plan # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ rolling_maintenance_plan.lines }}"
  run_once: true
