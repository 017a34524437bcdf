name: test

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "0 3 * * 1"

permissions:
  contents: read

jobs:
  # Each change runs `make test`. Once a week, each part of the matrix runs too, in a job of its own.
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        part: ${{ fromJSON(github.event_name == 'schedule' && '["", "bazels", "platforms", "releases", "shipping", "tools"]' || '[""]') }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # The upgrade test takes the first release from git.
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      # Ubuntu 24.04 forbids user namespaces, without which the build farm's sandbox cannot start.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: matrix.part == ''
        run: make test
      - if: matrix.part != ''
        run: make test-matrix PART=${{ matrix.part }}

  # tf-nightly changes by the day, so it must not decide whether a change passes.
  nightly:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: make test-nightly

  # It builds, installs and calls the samples.
  samples:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, python: "3.12" }
          - { os: ubuntu-24.04, python: "3.13" }
          - { os: ubuntu-24.04-arm, python: "3.11" }
          - { os: macos-15, python: "3.11" }
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: make
