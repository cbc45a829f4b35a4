name: Build packages

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Linux images, since an addon needs the glibc that it was built with.
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025 }
          - { platform: win32-arm64, runner: windows-11-arm }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: dtolnay/rust-toolchain@stable

      - name: Build the addon
        run: npm ci
      - name: Build the wheel
        run: |
          python -m pip install --constraint scripts/requirements.txt maturin
          maturin build --release --locked --manifest-path hive-py/Cargo.toml --out wheels
      - name: Try both
        run: |
          python -m pip install wheels/*.whl
          python -c 'import sys, hive_core; hive_core.Hive(sys.argv[1]).create_team("a").send("team-lead", "hi")' "$RUNNER_TEMP/root"
          node -e 'new (require("hive-node").Hive)(process.argv[1]).team("a").then((team) => team.send("team-lead", "hi"))' "$RUNNER_TEMP/root"

      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.platform }}
          path: wheels/*.whl
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.platform }}
          path: hive-node/dist/hive.${{ matrix.platform }}.node
          if-no-files-found: error

  tarball:
    name: One npm tarball with every addon
    needs: build
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: dtolnay/rust-toolchain@stable
      - uses: actions/download-artifact@v5
        with:
          pattern: addon-*
          merge-multiple: true
          path: hive-node/dist
      - run: npm ci --ignore-scripts && npm pack
      - uses: actions/upload-artifact@v4
        with:
          name: hive-node
          path: hive-node-*.tgz
          if-no-files-found: error
