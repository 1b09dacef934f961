---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release, for Slurm, Grid Engine, Torque and OpenPBS.
    release_date: '2026-12-25'
