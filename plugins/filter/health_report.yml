---
DOCUMENTATION:
  name: health_report
  short_description: Render an HPC cluster's health as a report
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - Renders a snapshot and its verdict as text, or as a file for a browser, a CI system or Prometheus.
    - Users' text is escaped as each form needs.
  positional: form, verdict, name
  options:
    _input:
      description: C(ansible_facts.hpc), or a registered result of M(hpc.scheduler.hpc_facts) or
        M(hpc.scheduler.hpc_diag).
      type: dict
      required: true
    form:
      description: The report's form.
      type: str
      default: text
      choices: [text, junit, json, markdown, prometheus, html]
    verdict:
      description: A result of P(hpc.scheduler.health#filter). The default is the input's own verdict. If it has
        none, it is judged with the default policy.
      type: dict
    name:
      description: Names the cluster in titles and labels. The default is the scheduler's name for it.
      type: str

EXAMPLES: |
  - name: Show a report as Markdown
    ansible.builtin.debug:
      msg: "{{ ansible_facts.hpc | hpc.scheduler.health_report('markdown') }}"

RETURN:
  _value:
    description: The report.
    type: str
