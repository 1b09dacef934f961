"""Real scheduler clusters from Debian's packages, each in private namespaces. See docs/contributing.md."""
