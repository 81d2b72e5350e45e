"""Run by `make oldest` alone, in its own environment."""

from importlib.metadata import version

from packaging.requirements import Requirement
from support import ROOT, sh, used


def test_the_oldest_versions_are_the_ones_installed():
    pins = [Requirement(line) for line in sh("python tests/project/lower_bounds.py", ROOT).out.split()]
    assert "scikit-learn" in [pin.name for pin in pins]
    assert [pin for pin in pins if version(pin.name) not in pin.specifier] == []


def test_the_example_leads_to_a_verified_release():
    sh("holdgate init && git add . && git commit -qm Start && HOLDGATE_RELEASE=1 dvc repro release/dvc.yaml")
    assert (sh("holdgate verify models/model.joblib").out.split()[0], used()) == ("PASS", [1])
