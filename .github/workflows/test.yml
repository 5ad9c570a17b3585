name: test

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, scripts/test-aarch64]
    steps:
      # Without git, the checkout is an archive, which the linters cannot use.
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory '*'
      - name: Install micromamba, which brings llama.cpp, actionlint and CUDA's header
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: source scripts/common.sh && provide_cuda_header && ${{ matrix.script }}
        shell: bash
