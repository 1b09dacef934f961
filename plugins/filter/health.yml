---
DOCUMENTATION:
  name: health
  short_description: Judge a snapshot of an HPC cluster
  version_added: 1.0.0
  author: The hpc.scheduler contributors (!UNKNOWN)
  description:
    - Gives the verdict that M(hpc.scheduler.hpc_diag) gives, and judges the policy's custom checks too.
    - Ages are measured from C(collected_at), so cached facts can be judged again.
    - A result of M(hpc.scheduler.hpc_diag) leaves some facts out. Where a check needs those, the result's own verdict
      stands. Without O(policy), no check comes out better than it did there.
  positional: policy
  options:
    _input:
      description: C(ansible_facts.hpc), or a registered result of M(hpc.scheduler.hpc_facts) or
        M(hpc.scheduler.hpc_diag).
      type: dict
      required: true
    policy:
      description: Adjusts the checks. The option C(policy) of M(hpc.scheduler.hpc_diag) describes each key.
        Custom checks need the library jmespath.
      type: dict
    hosts:
      description: A mapping from host names to results of M(hpc.scheduler.hpc_diag). The section C(host) of each
        is judged too.
      type: dict
      version_added: 1.1.0
    canary:
      description: A registered result of M(hpc.scheduler.canary_job), for the check C(canary).
      type: dict
      version_added: 1.1.0
    baseline:
      description: An earlier JSON report or snapshot. The verdict then has C(changes), as from
        P(hpc.scheduler.changes#filter), and reports lead with them.
      type: raw
      version_added: 1.1.0

EXAMPLES: |
  - name: Judge the facts with a check of your own
    ansible.builtin.debug:
      msg: "{{ (ansible_facts.hpc | hpc.scheduler.health(policy)).status }}"
    vars:
      policy:
        custom:
          - name: enough_gpus
            expression: nodes.gpus.total >= `4`

RETURN:
  _value:
    description: The verdict, with the keys that M(hpc.scheduler.hpc_diag) documents under C(health).
    type: dict
