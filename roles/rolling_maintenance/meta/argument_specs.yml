---
argument_specs:
  main:
    short_description: Drain, maintain, check and resume nodes, a few at a time
    version_added: 1.1.0
    description:
      - It keeps a few nodes drained, the empty ones first. On each node that is empty it runs your tasks, reboots if asked
        to, checks the host, runs a test job if asked to, and resumes the node. Then it drains the next. It never ends a job.
      - A node that is drained or down for another reason is left alone, and so is one that another run is at work on.
        A node that fails stays drained, and its reason then starts with V(FAILED). The next run of the same maintenance
        begins with the nodes that failed or were interrupted.
      - The variable C(rolling_maintenance_needed), which is true by default, says whether a host needs the maintenance.
        Where it is false, the host is left alone. It is judged for each host before the first drain, and it may use the
        facts of the subset V(min). It is not among the options below, because Ansible would judge it before those exist.
      - Every host gets the final account as C(rolling_maintenance_result). The play fails unless every node is done or
        left alone, and no node of the cluster is left with the role's reason.
      - The role chooses the order itself, so the play needs the strategy V(linear) and no C(serial). Its hosts must belong
        to one cluster. In check mode the role checks its inputs, shows the order and the latest end, and changes nothing.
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
        description: The reason for the drains. The role adds a tag to it, which names the maintenance and the run.
        type: str
        default: rolling maintenance
      rolling_maintenance_name:
        description:
          - A name for this maintenance, such as V(kernel-6.12). A run with the same name skips the nodes that are done,
            and takes up those that failed or were interrupted, even if you have changed the tasks.
          - Without a name every node is taken, and only a run with the same tasks and reason takes up a failed node.
        type: raw
        default: ""
        version_added: 1.2.0
      rolling_maintenance_state_dir:
        description: The folder on the query host in which the role remembers the finished nodes of each name.
        type: str
        default: ~/.local/state/hpc.scheduler
        version_added: 1.2.0
      rolling_maintenance_take_over:
        description:
          - Also take up the nodes that another maintenance has left drained, or that a run on another machine holds.
          - Set it only if that run has ended. A node of a run that is alive on this machine is never taken.
        type: bool
        default: false
        version_added: 1.2.0
      rolling_maintenance_batch_size:
        description:
          - The most nodes that the run holds out of service at a time. Nodes that have failed don't count.
          - Give a number, or a share of the play's nodes such as V(10%).
        type: raw
        default: 1
      rolling_maintenance_max_failures:
        description: No further node is begun once more than this many nodes have failed.
        type: int
        default: 0
      rolling_maintenance_reboot:
        description:
          - Reboot each node after the tasks, with M(ansible.builtin.reboot). The tasks may set it for their own host.
          - If the tasks run C(scontrol reboot), the role waits for that reboot instead, whatever this says.
            The same holds for a reboot that they only schedule, as C(shutdown -r +1) does.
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
        description:
          - Run a test job on each node. If the job fails, the node stays drained.
          - On Slurm and Grid Engine, no other job can reach the node before it. On Torque and OpenPBS waiting jobs can fill
            the node first, and the account then lists it as C(unproved).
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
        description: The seconds to wait for a node's jobs to end. A node that still has jobs then counts as failed.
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
