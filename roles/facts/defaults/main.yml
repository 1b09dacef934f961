---
facts_gather_subset: [all, "!usage"]
facts_options: {}
