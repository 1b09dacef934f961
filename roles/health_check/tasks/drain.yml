---
# For the host that speaks for a cluster. It runs before the verdict, which then shows the cluster as it was left.
- name: Change the nodes
  delegate_to: "{{ facts_query_hosts[inventory_hostname] }}"
  ignore_unreachable: true
  vars:
    health_check_resumed: >-
      {{ health_check_drain_steps.results | default([]) | selectattr('health_check_step.state', 'eq', 'resumed')
         | map(attribute='changed_nodes', default=[]) | flatten }}
  block:
    - name: Find the gate's own drains in the whole cluster
      hpc.scheduler.node_state:
        nodes: "*"
        state: resumed
        reason: "{{ health_check_drain_reasons[0] }}"
        former_reasons: "{{ health_check_drain_reasons }}"
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        backend: "{{ facts_options.backend | default(omit) }}"
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
      check_mode: true
      diff: false
      changed_when: false
      failed_when: health_check_drain_survey.changed_nodes is not defined
      register: health_check_drain_survey
      ignore_errors: true
      when: facts_snapshot.scheduler.reachable is true

    - name: Decide what to drain and resume
      ansible.builtin.set_fact:
        health_check_drain_plan: >-
          {{ health_check_drain_survey | hpc.scheduler.drain_plan(
               dict(health_check_drainable | map(attribute='node')
                    | zip(health_check_drainable | map(attribute='host') | map('extract', hostvars, 'health_check_look'))),
               facts_answer.host_nodes, health_check_policy, health_check_drain_max_percent)
             if 'changed_nodes' in health_check_drain_survey
             else {'steps': [], 'over_limit': [], 'notes': ['No node was drained or resumed, because none could be read.']} }}
      any_errors_fatal: true

    - name: Drain and resume
      hpc.scheduler.node_state:
        nodes: "{{ health_check_step.nodes }}"
        state: "{{ health_check_step.state }}"
        reason: "{{ health_check_step.reason }}"
        former_reasons: "{{ health_check_drain_reasons }}"
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        backend: "{{ facts_options.backend | default(omit) }}"
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
      loop: "{{ health_check_drain_plan.steps }}"
      loop_control:
        loop_var: health_check_step
        label: "{{ health_check_step.state }} {{ health_check_step.nodes | hpc.scheduler.hostlist_fold }}"
      register: health_check_drain_steps
      ignore_errors: true

    # Slurm shows a resumed node as not responding for a moment. One that stays so is for the verdict to tell.
    - name: Give the resumed nodes time to report
      hpc.scheduler.scheduler_wait:
        nodes: "{{ health_check_resumed }}"
        node_states: [idle, mixed, allocated, reserved, powered_down]
        wait_timeout: 30
        sleep: 1
        scheduler: "{{ facts_options.scheduler | default(omit) }}"
        bin_path: "{{ facts_options.bin_path | default(omit) }}"
        timeout: "{{ facts_options.timeout | default(omit) }}"
      failed_when: false
      when: health_check_resumed | length > 0 and not ansible_check_mode

- name: Keep what was done
  ansible.builtin.set_fact:
    health_check_drain_text: >-
      {{ (health_check_done | map(attribute='msg') | list + health_check_drain_plan.notes + ['']) | join(health_check_newline) }}
    health_check_drain_error: >-
      {{ health_check_refused | map(attribute='msg') | first if health_check_refused else '' }}
  vars:
    health_check_newline: "\n"
    health_check_done: "{{ health_check_drain_steps.results | default([]) }}"
    health_check_refused: >-
      {{ ([health_check_drain_survey] + health_check_done) | select('failed') | list
         + ([health_check_drain_survey] + health_check_done) | select('unreachable') | list }}

# Not imported: a task that is skipped would still overwrite the first answer.
- name: Ask the scheduler again # noqa: no-handler (the verdict needs the answer now)
  ansible.builtin.include_role:
    name: hpc.scheduler.facts
    tasks_from: ask
  vars:
    facts_expected_mounts: "{{ health_check_mounts }}" # noqa: var-naming[no-role-prefix] (the other role's)
  when: health_check_drain_steps is changed
