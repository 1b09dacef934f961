---
major_changes:
  - HTCondor is the fifth scheduler. The modules, the roles and the inventory work on it.
