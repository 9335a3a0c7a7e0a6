# The checks that are too slow, or download too much, for every commit.
name: Weekly

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: 0
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        step: [large, full-size, faults, bundle, libraries, outside, valgrind, fuzz]
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      - if: matrix.step == 'valgrind'
        run: sudo apt-get update && sudo apt-get install --yes valgrind
      - run: cargo xtask check ${{ matrix.step }}
