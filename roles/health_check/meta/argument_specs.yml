---
argument_specs:
  main:
    short_description: Judge each cluster's health, write reports, and fail the play on findings
    description:
      - Gathers facts as the role C(hpc.scheduler.facts) does, and judges them on the Ansible controller.
      - The variables of that role apply here too. They are C(facts_options), C(facts_gather_subset) and C(hpc_node_name).
      - Every cluster's reports are written before any host fails. Each host gets its cluster's verdict
        as C(health_check_result).
      - The policy and the report folder of a cluster are those of its first host.
    options:
      hpc_query_host:
        description: The host that asks this host's scheduler. The default is the play's first host.
        type: str
      health_check_policy:
        description: Adjusts the checks. The option C(policy) of M(hpc.scheduler.hpc_diag) describes each key.
        type: dict
        default: {}
      health_check_fail_on:
        description: A cluster's hosts fail when its status is this or worse. V(critical) also fails on V(unknown).
        type: str
        default: critical
        choices: [never, warning, unknown, critical]
      health_check_report_dir:
        description:
          - A folder on the Ansible controller for each cluster's JUnit, JSON, Markdown, Prometheus and HTML report.
          - They are named after O(health_check_cluster_name), and are not written in check mode.
        type: str
        default: ""
      health_check_report_formats:
        description: The reports to write.
        type: list
        elements: str
        choices: [junit, json, markdown, prometheus, html]
        default: [junit, json, markdown, prometheus, html]
        version_added: 1.1.0
      health_check_cluster_name:
        description:
          - Names the cluster in titles, labels and the reports' file names.
          - The default is the scheduler's own name for the cluster.
        type: str
        default: ""
        version_added: 1.1.0
      health_check_baseline:
        description:
          - The path of an earlier JSON report on the Ansible controller. It may be the one that this run replaces.
          - Every report then leads with what has changed, and C(health_check_result.changes) holds it.
          - A missing file means a first run.
        type: str
        default: ""
        version_added: 1.1.0
      health_check_require_available:
        description: Also fail this host unless the scheduler has it as an available node.
        type: bool
        default: false
      health_check_hosts:
        description:
          - Also look at every host of the play from the inside, at its daemon, credentials, clock, hardware and mounts.
          - Nodes that should be alike are compared, and each host runs the policy's C(host_commands).
          - Hosts with the same fault share one finding. A host that Ansible can't reach is a finding too.
        type: bool
        default: false
        version_added: 1.1.0
      health_check_drain:
        description:
          - Drain this host's node when a host check is critical there, and resume it once the checks pass.
          - "The reason names the check, as in V(health_check: host_disk). Other people's drains are left alone."
          - It turns O(health_check_hosts) on for this host. The query host's user must be allowed to drain nodes.
          - It needs the scheduler's commands. With a C(backend) that only reads, nothing is drained and the role fails.
        type: bool
        default: false
        version_added: 1.1.0
      health_check_drain_max_percent:
        description:
          - The most nodes that the gate holds out of service at a time, as a percentage that is rounded down.
          - The percentage is taken of the nodes in service plus those that the gate drained, also in earlier runs.
        type: float
        default: 25
        version_added: 1.1.0
      health_check_canary:
        description: Also submit a tiny job on the query host, and judge how it ends.
        type: bool
        default: false
        version_added: 1.1.0
      health_check_canary_user:
        description: The user who submits that job, through C(become). PBS refuses the jobs of root.
        type: str
        default: ""
        version_added: 1.1.0
      health_check_canary_options:
        description: Options for M(hpc.scheduler.canary_job).
        type: dict
        default: {}
        version_added: 1.1.0
        options:
          queues: {description: Run one job in each of these queues., type: list, elements: str}
          nodes: {description: Run one job on each of these nodes., type: list, elements: str}
          account: {description: The account to charge., type: str}
          command: {description: The shell command to run., type: str}
          wait_timeout: {description: The seconds to wait for the jobs., type: float}
