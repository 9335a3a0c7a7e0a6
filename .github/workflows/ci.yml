name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: 0
  # Each release of clippy adds lints, so the toolchain is fixed.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install --profile minimal --component clippy,rustfmt "$RUSTUP_TOOLCHAIN"
      - run: .ci/run

  oldest-rust:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: sed -n 's/^rust-version = "\(.*\)"/RUSTUP_TOOLCHAIN=\1.0/p' Cargo.toml >> "$GITHUB_ENV"
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      - run: cargo test --workspace --locked

  arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      - run: cargo test --workspace --locked

  windows-and-macos:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      - run: rustup target add x86_64-pc-windows-msvc aarch64-apple-darwin
      - run: cargo xtask cross

  licences:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      - run: cargo install --locked cargo-deny@0.19.0
      - run: cargo xtask licences

  semver:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env:
      # The tool follows the format of the newest rustdoc.
      RUSTUP_TOOLCHAIN: stable
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - id: release
        run: echo "tag=$(git tag --list 'v*' --merged HEAD --sort=-version:refname | head -n 1)" >> "$GITHUB_OUTPUT"
      - if: steps.release.outputs.tag != ''
        env:
          TAG: ${{ steps.release.outputs.tag }}
        run: |
          rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
          cargo install --locked cargo-semver-checks
          cargo xtask semver "$TAG"
