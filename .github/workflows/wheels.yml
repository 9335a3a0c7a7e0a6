# One wheel for each system serves Python 3.11 and later.
name: Wheels

on:
  push:
    tags: ["v*"]
  schedule:
    - cron: "43 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          working-directory: crates/gpu-python
          args: --release --locked --out dist
          manylinux: "2_28"
          rust-toolchain: "1.95"
      - run: python -m pip install --requirement xtask/requirements/package.txt
      - run: python -m pip install --no-index --find-links crates/gpu-python/dist gpu-accel
      - run: python -m pytest --quiet tests/test_numpy.py tests/test_interop.py tests/test_search.py
        working-directory: crates/gpu-python
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.system }}
          path: crates/gpu-python/dist
