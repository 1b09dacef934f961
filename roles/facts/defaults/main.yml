---
facts_gather_subset: [all, "!usage", "!licenses", "!limits", "!shares"]
facts_options: {}
