name: Set up heldout
description: Puts the heldout binary on the runner's PATH, for `heldout run` and `heldout release`
branding:
  icon: shield
  color: green

runs:
  using: composite
  steps:
    - name: Install heldout
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh"
