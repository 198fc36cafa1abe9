name: ci

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:bookworm
    timeout-minutes: 120
    env:
      EDGEINFER_CACHE: /cache/edgeinfer
      CCACHE_DIR: /cache/ccache
    steps:
      - run: apt-get update -qq && apt-get install -qq -y git ca-certificates
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: /cache
          key: build-${{ github.sha }}
          restore-keys: build-
      - run: .ci/run
      - if: github.event_name != 'pull_request'
        run: scripts/test.sh --full

  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      matrix:
        target: [armv7, aarch64]
    steps:
      - uses: actions/checkout@v4
      - run: scripts/docker-build.sh ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: edgeinfer-${{ matrix.target }}
          path: dist
