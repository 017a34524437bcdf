name: wheels

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        tensorflow: ["2.16", "2.20", "2.22"]
        os: [ubuntu-24.04]
        bazel: ["7.7.1"]
        include:
          - { tensorflow: "2.22", os: "ubuntu-24.04", bazel: "8.x" }
          - { tensorflow: "2.22", os: "ubuntu-24.04", bazel: "9.x" }
          - { tensorflow: "2.22", os: "ubuntu-24.04-arm", bazel: "7.7.1" }
          - { tensorflow: "2.22", os: "macos-14", bazel: "7.7.1" }
    env:
      TENSORFLOW: ${{ matrix.tensorflow }}
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
      JOB: ${{ matrix.os }}-tf${{ matrix.tensorflow }}-bazel${{ matrix.bazel }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/pip
            ~/.cache/tfop-ci/bazel
          key: ${{ env.JOB }}-${{ github.sha }}
          restore-keys: ${{ env.JOB }}-
      - run: bash ci/build.sh
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.JOB }}
          path: dist/*/*.whl

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    runs-on: ubuntu-24.04
    container: quay.io/pypa/manylinux_2_28_x86_64
    strategy:
      matrix:
        tensorflow: ["2.16", "2.20", "2.22"]
    env:
      TENSORFLOW: ${{ matrix.tensorflow }}
      PYTHON: python3.11
      PLAT: manylinux_2_28
    steps:
      - uses: actions/checkout@v4
      - run: dnf install -y npm
      - run: bash ci/build.sh
      - uses: actions/upload-artifact@v4
        with:
          name: release-tf${{ matrix.tensorflow }}
          path: dist/*/*.whl
