---
DOCUMENTATION:
  name: usage_csv
  short_description: Render an HPC cluster's usage as CSV
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - A row for each group, or one for the total where there are no groups.
    - The columns are the keys of the groups, the counts of jobs, each raw and scaled value, the times again in hours,
      and then the waits and efficiencies.
    - A name that a spreadsheet would take for a formula gets an apostrophe before it.
  options:
    _input:
      description: A registered result of M(hpc.scheduler.usage_info).
      type: dict
      required: true

EXAMPLES: |
  - name: Sum the last day's usage
    hpc.scheduler.usage_info:
    register: usage

  - name: Show the usage as CSV
    ansible.builtin.debug:
      msg: "{{ usage | hpc.scheduler.usage_csv }}"

RETURN:
  _value:
    description: The CSV text.
    type: str
