name: Test the newest client

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
    inputs:
      releases:
        description: Versions, "latest" or "--all", separated by spaces
        default: latest

permissions:
  contents: read

jobs:
  client:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: dtolnay/rust-toolchain@stable

      - name: Install tmux
        run: sudo apt-get update && sudo apt-get install --yes tmux iproute2
      # The suite isolates the client in a user namespace, which AppArmor restricts on this image.
      - name: Allow user namespaces
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the suite
        env:
          RELEASES: ${{ inputs.releases || 'latest' }}
        run: |
          read -ra releases <<<"$RELEASES"
          scripts/test-client "${releases[@]}" -- -v
