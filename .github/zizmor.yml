rules:
  unpinned-uses:
    config:
      # Actions are named by their publishers' version tags, which Dependabot keeps current.
      policies:
        "*": ref-pin
