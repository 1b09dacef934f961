---
argument_specs:
  main:
    short_description: Ask each cluster's scheduler once, and give every host the facts
    description:
      - Sets C(ansible_facts.hpc) on every host of the play, with its cluster's snapshot and its own C(node).
      - Hosts with the same O(hpc_query_host) form a cluster. The variables of its first host set how it is asked.
      - A query host that can't be reached gives facts with C(scheduler.reachable) false. Without
        O(hpc_query_host), up to four other hosts of the play are tried first.
    options:
      hpc_query_host:
        description: The host that asks this host's scheduler. The default is the play's first host.
        type: str
      hpc_node_name:
        description: This host's name in the scheduler. The default is its name in the inventory.
        type: str
      facts_gather_subset:
        description:
          - The sections to read, as for M(hpc.scheduler.hpc_facts).
          - Here V(!usage) also leaves out V(licenses), V(limits) and V(shares), unless you name them.
          - V([all]) costs a few more calls, and adds the licences, the limits and fair share to the facts and reports.
        type: list
        elements: str
        default: [all, "!usage"]
      facts_options:
        description: Other options of M(hpc.scheduler.hpc_facts).
        type: dict
        default: {}
        options:
          scheduler: {description: The scheduler to ask., type: str}
          backend: {description: How to ask Slurm., type: str}
          rest_url: {description: The address of slurmrestd., type: str, version_added: 1.1.0}
          rest_token: {description: The token for slurmrestd., type: str, no_log: true, version_added: 1.1.0}
          rest_user: {description: The user to ask slurmrestd as., type: str, version_added: 1.1.0}
          validate_certs: {description: Whether to check its certificate., type: bool, version_added: 1.1.0}
          ca_path: {description: A PEM file on the query host with the authority to trust., type: str, version_added: 1.1.0}
          rest_max_jobs: {description: The most jobs that slurmrestd is asked to list., type: int, version_added: 1.1.0}
          bin_path: {description: Folders that are searched first for the commands., type: list, elements: str}
          timeout: {description: How many seconds all calls may take together., type: float}
          max_items: {description: The most rows in any list., type: int}
          replay: {description: A recording on the query host to read instead., type: str}
