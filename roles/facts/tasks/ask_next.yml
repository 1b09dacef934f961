---
- name: Ask on another host, if none has answered
  hpc.scheduler._cluster:
    step: ask_instead
  delegate_to: "{{ facts_fallback }}"
  register: facts_answer
