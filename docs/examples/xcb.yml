# Copy this to .github/workflows/xcb.yml. It calls no model and needs no secret.
name: xcb

on: pull_request

permissions:
  contents: read

env:
  # Whatever installs your project, its test dependencies and pytest-xcb.
  INSTALL: python -m pip install --editable .[test]

jobs:
  # Is this pull request's change tested, and does the suite still catch what it did? It needs no contract.
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # The merge commit, and the base branch as its first parent.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: eval "$INSTALL"
      - run: pytest --xcb-since HEAD^1 --xcb-budget 900 --xcb-output reports/since
      - name: Summary
        if: ${{ !cancelled() && hashFiles('reports/since/report.md') != '' }}
        run: cat reports/since/report.md >> "$GITHUB_STEP_SUMMARY"

  # A scan of all the source, split over two machines. Each keeps a cache, so it runs only what has changed.
  scan:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: eval "$INSTALL"
      - uses: actions/cache@v4
        with:
          path: .pytest_cache/d/xcb
          key: xcb-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: xcb-${{ matrix.shard }}-
      - run: >-
          pytest --xcb-mutate . --xcb-budget 1800
          --xcb-shard ${{ matrix.shard }}/2 --xcb-output reports/scan
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-scan-${{ matrix.shard }}
          path: reports/scan/report.json
          if-no-files-found: error

  # An exercise on your contracts, split over two machines.
  exercise:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: eval "$INSTALL"
      - run: >-
          pytest --xcb-provider baseline --xcb-fail-under 0
          --xcb-shard ${{ matrix.shard }}/2 --xcb-output reports/shard
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: reports/shard/report.json # Never receipts/, which is private.
          if-no-files-found: error

  report:
    needs: [scan, exercise]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: eval "$INSTALL"
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: shards
      # A single artifact is unpacked into `shards` itself, and several into a folder each.
      - run: find shards -name report.json -print0 | xargs -0 xcb report --fail-under 0 --output reports/joined
      - name: Summary
        if: ${{ !cancelled() && hashFiles('reports/joined/report.md') != '' }}
        run: cat reports/joined/report.md >> "$GITHUB_STEP_SUMMARY"
