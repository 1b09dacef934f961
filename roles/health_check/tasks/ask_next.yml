---
- name: Ask on another host, if none has answered
  hpc.scheduler._gate:
    step: ask_instead
  delegate_to: "{{ health_check_fallback }}"
  register: facts_answer # noqa: var-naming[no-role-prefix] (the other role's)
