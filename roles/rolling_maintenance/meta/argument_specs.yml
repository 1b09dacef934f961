---
argument_specs:
  main:
    short_description: Drain, maintain, check and resume nodes, a batch at a time
    version_added: 1.1.0
    description:
      - For each batch it drains the nodes, waits until their jobs have ended, runs your tasks, reboots if asked to,
        checks each host, resumes the nodes, and runs a test job if asked to. It never ends a job.
      - A node that is drained or down for another reason is left alone. A node that fails stays drained, and its reason
        then starts with V(FAILED). The next run begins with the nodes that the role itself has left drained.
      - Every host gets the final account as C(rolling_maintenance_result). The play fails unless every node is done or
        left alone, and no node of the cluster still has the role's reason.
      - The role makes its own batches, so the play needs the strategy V(linear) and no C(serial). Its hosts must belong
        to one cluster. In check mode the role checks its inputs, shows the batches and does nothing else.
      - The keys C(scheduler), C(bin_path) and C(timeout) of C(facts_options) apply as in the role C(hpc.scheduler.facts).
        A C(backend) that only reads is refused, and C(replay) works only in check mode.
    options:
      hpc_query_host:
        description:
          - The host that runs the scheduler's commands, as a user who may drain nodes. The default is the play's first host.
        type: str
      hpc_node_name:
        description: This host's name in the scheduler. The default is its name in the inventory.
        type: str
      rolling_maintenance_tasks:
        description:
          - The file with the tasks to run on each node once it is empty. Their handlers run right after them.
          - A relative path is looked for beside the playbook, and then in the working directory.
          - The tasks get the facts of the subset V(min). They must not use C(end_host), C(end_play) or the like.
          - It is required unless O(rolling_maintenance_reboot) is set.
        type: str
        default: ""
      rolling_maintenance_reason:
        description:
          - The reason for the drains, by which the role knows its own nodes.
          - Give each maintenance that runs at the same time on one cluster a reason of its own.
        type: str
        default: rolling maintenance
      rolling_maintenance_batch_size:
        description: How many nodes are taken at a time. Give a number, or a share of the play's nodes such as V(10%).
        type: raw
        default: 1
      rolling_maintenance_max_failures:
        description: No further batch starts once more than this many nodes have failed.
        type: int
        default: 0
      rolling_maintenance_reboot:
        description:
          - Reboot each node after the tasks, with M(ansible.builtin.reboot). The tasks may set it for their own host.
          - If the tasks run C(scontrol reboot), the role waits for that reboot instead, whatever this says.
        type: bool
        default: false
      rolling_maintenance_reboot_options:
        description: Options for M(ansible.builtin.reboot).
        type: dict
        default: {}
        options:
          reboot_command: {description: The command that reboots the host., type: str}
          boot_time_command: {description: A command whose output differs after each boot., type: str}
          post_reboot_delay: {description: The seconds to wait before the first try to connect again., type: int}
      rolling_maintenance_policy:
        description:
          - The policy for the host checks that a node must pass before it is resumed. A warning does not hold it back.
          - The default is C(health_check_policy), if that is set.
        type: dict
      rolling_maintenance_canary:
        description: Run a test job on each node after it is resumed. If the job fails, the node is drained again.
        type: bool
        default: false
      rolling_maintenance_canary_user:
        description: The user who submits that job, through C(become). PBS refuses the jobs of root.
        type: str
        default: ""
      rolling_maintenance_canary_options:
        description: Options for M(hpc.scheduler.canary_job).
        type: dict
        default: {}
        options:
          queues: {description: Run one job in each of these queues that the node belongs to., type: list, elements: str}
          account: {description: The account to charge., type: str}
          command: {description: The shell command to run., type: str}
          wait_timeout: {description: The seconds to wait for the job., type: float}
      rolling_maintenance_drain_timeout:
        description: The seconds to wait for a batch's jobs to end. A node that still has jobs then counts as failed.
        type: int
        default: 172800
      rolling_maintenance_boot_timeout:
        description: The seconds to wait for a node to come back from a reboot.
        type: int
        default: 1800
      rolling_maintenance_return_timeout:
        description: The seconds to wait for a host to pass its checks, and again for its node to be in service.
        type: int
        default: 300
      rolling_maintenance_sleep:
        description: The seconds between two polls of any wait.
        type: int
        default: 10
