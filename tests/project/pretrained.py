"""Run by `make pretrained` alone, in its own environment: docs/pretrained.md, as it is written."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from pictures import photos
from support import ROOT, cli, edit, sh, write


def test_the_page_leads_to_a_release_without_a_caveat(team):
    page = (ROOT / "docs/pretrained.md").read_text()
    start, settings, train, predict, finish = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    if own := os.environ.get("PHOTOS"):
        shutil.copytree(ROOT / own, "photos")
    else:
        photos("photos", range(90))
    sh("git rm -q params.yaml\n" + re.sub("pip install.*", "", start))
    edit("params.yaml", re.search(r"(?m)^train:\n(  .*\n)+", Path("params.yaml").read_text())[0], settings)
    edit("dvc.yaml", "      - pipeline/train.py\n", "      - pipeline/train.py\n      - pipeline/predict.py\n")
    write("pipeline/train.py", train)
    write("pipeline/predict.py", predict)
    # Not `sh`, whose time limit a real folder would pass.
    subprocess.run(["bash", "-ec", finish], env=os.environ | {"HOLDGATE_RELEASE": "1"}, check=True)
    assert cli("verify", "--strict", "models/model.pt").code == 0
