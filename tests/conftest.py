import os
import sys
from pathlib import Path

import pytest
from support import ROOT, Team

SHARED_DATA = Path(os.environ.get("HOLDGATE_TEST_DATA", ROOT.parent / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def _clean_environment(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n")
    (home / "config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(
                (
                    "GIT_",
                    "GITHUB_",
                    "GITLAB_",
                    "CI_",
                    "JENKINS_",
                    "BUILD_URL",
                    "HOLDGATE_RELEASE",
                    "HOLDGATE_IDENTITY",
                    "HOLDGATE_SEAL",
                    "HOLDGATE_SIGNING",
                    "NO_COLOR",
                    "FORCE_COLOR",
                )
            ):
                patch.delenv(name)
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("DVC_NO_ANALYTICS", "1")
        patch.setenv("DVC_GLOBAL_CONFIG_DIR", str(home))
        patch.setenv("DVC_SITE_CACHE_DIR", str(home / "dvc"))
        # The tests start hundreds of Python processes, which should not each compile the package.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def team(tmp_path, monkeypatch):
    """A bare remote and one clone of it, which is the current folder."""
    made = Team(tmp_path)
    monkeypatch.chdir(made.clone("first"))
    return made


@pytest.fixture
def data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not here; see CONTRIBUTING.md")
    return SHARED_DATA
