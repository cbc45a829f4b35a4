name: Build packages

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: Build ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-26 }
          # Cross-compiled, since the Intel runners are being retired.
          - { target: x86_64-apple-darwin, runner: macos-26 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: ${{ matrix.target }}
          components: llvm-tools

      - run: scripts/package ${{ matrix.target }}
      - name: Check that the addon needs no Visual C++ runtime
        if: runner.os == 'Windows'
        run: |
          tools=$(cygpath "$(rustc --print target-libdir)")/../bin
          "$tools/llvm-objdump" -p hive-node/dist/*.node | grep 'DLL Name' | tee imports
          if grep -iE 'vcruntime|msvcp|api-ms-win-crt' imports; then exit 1; fi

      - uses: actions/upload-artifact@v7
        with:
          name: package-${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: addon-${{ matrix.target }}
          path: hive-node/dist/*.node
          if-no-files-found: error

  tarball:
    name: Build x86_64-unknown-linux-gnu, and the tarball with every addon
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - uses: dtolnay/rust-toolchain@stable
      - uses: actions/download-artifact@v8
        with:
          pattern: addon-*
          merge-multiple: true
          path: hive-node/dist
      - run: scripts/package
      - uses: actions/upload-artifact@v7
        with:
          name: package-x86_64-unknown-linux-gnu
          path: dist/*.whl
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: package-npm
          path: dist/*.tgz
          if-no-files-found: error

  try:
    name: Try ${{ matrix.target }}
    needs: tarball
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { arch: x64, target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { arch: arm64, target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { arch: arm64, target: aarch64-apple-darwin, runner: macos-26 }
          - { arch: x64, target: x86_64-apple-darwin, runner: macos-26, rosetta: arch -x86_64 }
          - { arch: x64, target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { arch: arm64, target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    steps:
      - if: matrix.rosetta
        run: sudo softwareupdate --install-rosetta --agree-to-license
      - uses: actions/checkout@v7
        with:
          path: source
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          architecture: ${{ matrix.arch }}
      - uses: actions/download-artifact@v8
        with:
          pattern: package-{${{ matrix.target }},npm}
          merge-multiple: true
          path: dist
      - name: Run the quick start from the wheel
        run: |
          ${{ matrix.rosetta }} python -m pip install dist/*.whl
          source/scripts/quick-start python | ${{ matrix.rosetta }} python -
      - name: Run the quick start from the tarball
        run: |
          echo '{}' >package.json
          npm install ./dist/*.tgz
          source/scripts/quick-start js >quick-start.mjs
          node quick-start.mjs

  release:
    name: Attach the wheels and the tarball to the tag's release
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: package-*
          merge-multiple: true
          path: dist
      - run: |
          if gh release view "$GITHUB_REF_NAME"; then
            gh release upload "$GITHUB_REF_NAME" dist/* --clobber
          else
            gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
          fi
