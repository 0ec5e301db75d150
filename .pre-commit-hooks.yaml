# Neither takes file names: a change to the cases can turn an untouched file into a leak.
- id: heldout-scan
  name: heldout scan
  description: Stops a commit that would put a held-out case where a model can learn from it
  entry: heldout scan
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]

- id: heldout-check
  name: heldout check
  description: Runs the whole gate before a push
  entry: heldout check
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
