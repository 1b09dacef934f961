---
minor_changes:
  - usage_info - ``allocated_only`` skips Slurm's steps, and a long window is asked for in two halves at once.
  - usage_info - on Grid Engine, the records outside the window are passed over faster.
  - scheduler_wait - a wait for empty nodes lists no jobs while a node's own record shows that it is busy.
bugfixes:
  - A command in ``bin_path`` is used even if the scheduler's other commands are elsewhere.
  - With ``record``, output that has no end no longer fills the disk.
