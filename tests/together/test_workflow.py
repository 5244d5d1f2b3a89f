import os
import shutil
import subprocess

import pytest

from environment import ROOT
from programs import conda_prefix, search_path


def test_actionlint_passes_the_github_workflow():
    prefix = conda_prefix("actionlint=1.7.12")
    if prefix is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "This test needs actionlint. Install micromamba, mamba, conda or pixi."
        )
    actionlint = shutil.which("actionlint", path=search_path(prefix))
    command = [actionlint, ".github/workflows/test.yml"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
