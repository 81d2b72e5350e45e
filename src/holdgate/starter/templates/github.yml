# A pull request is judged on validation alone. A tag, or a start by hand, runs the release.
#
# The pull request job pulls no test rows, unless `prepare`, `split` or `audit` has to run again. Then the runner holds
# them with their labels, as it always does if the raw data are in git. The remote's credentials can read them too.
# A pull request from a fork gets no secrets, so the job fails if the DVC remote needs any.
name: Holdgate

on:
  pull_request:
  push:
    tags: ["**"]
  workflow_dispatch:

permissions:
  contents: read

env:
  DVC_NO_ANALYTICS: "1"

defaults:
  run:
    working-directory: << folder >>

jobs:
  validate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "<< python >>"
      - name: Install
        run: pip install -r release/requirements.txt
      - name: Pull what validation needs, and run the stages that changed
        # Give this step the credentials of your DVC remote, under `env`.
        run: python release/pull.py validate
      - name: Judge the model on validation
        # These run even if dvc.lock calls them up to date.
        run: |
          dvc repro --force --single-item << stage("metrics") >>
          dvc repro --force --single-item << stage("gate") >>
      - name: Keep the reports
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: validation-reports
          path: << path(reports + "/") >>

  release:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: write # to push the branch holdgate-ledger
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "<< python >>"
      - name: Install
        run: pip install -r release/requirements.txt
      - name: Read the shared ledger
        run: holdgate ledger --shared
      - name: Pull the data and the validated model
        # Give this step the credentials of your DVC remote, under `env`.
        run: python release/pull.py release
      - name: Release
        run: dvc repro release/dvc.yaml
        env:
          HOLDGATE_RELEASE: "1"
      - name: Keep the reports and the model that they are about
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: release-reports
          path: << path(reports + "/", model) >>
