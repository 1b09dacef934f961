---
DOCUMENTATION:
  name: changes
  short_description: Tell what has changed in an HPC cluster
  version_added: 1.1.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - Compares two snapshots or JSON reports of one cluster. Each side's own verdict is used, or else that of the
      default policy.
    - A finding lasts while its check, its status and its hosts stay the same, although its figures drift. It is not
      gone just because its check is now unknown or skipped.
  positional: before
  options:
    _input:
      description: The newer one. It is C(ansible_facts.hpc), a result of M(hpc.scheduler.hpc_diag), or a JSON report
        as text or as data.
      type: raw
      required: true
    before:
      description: The older one, in any of those forms. If it is empty, every finding is new.
      type: raw
      required: true

EXAMPLES: |
  - name: Show the nodes that went out since the last report
    ansible.builtin.debug:
      msg: "{{ (ansible_facts.hpc | hpc.scheduler.changes(last_report)).nodes_out }}"
    vars:
      last_report: "{{ lookup('ansible.builtin.file', 'reports/lab.json', errors='ignore') }}"

RETURN:
  _value:
    description:
      - C(changed) tells whether anything has changed since the time C(since_at).
      - C(new), C(gone) and C(lasting) are lists of findings.
      - C(nodes_out) and C(nodes_back) are hostlists, and C(queues_out) and C(queues_back) lists of names. Each is null
        where the facts are missing or cut too short to tell.
      - C(config), C(queues), C(limits) and C(reservations) list the changed settings, each with C(name), C(setting),
        C(old) and C(new). C(setting) is null where the whole queue or reservation is new or gone. What changes by
        itself, such as a reservation that has ended, is left out. Each is null where one side lacks it or is cut short.
      - C(unknown) names what both sides gathered but could not be compared. C(changed) is then true, since a change
        can't be ruled out.
      - C(rates) gives, for Slurm's counters of jobs and cycles, the gain for each second. After a reset of the
        counters it covers only the time since then.
    type: dict
