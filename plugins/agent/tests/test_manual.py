import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

MANUAL = Path(__file__).parents[3] / "docs" / "plugins" / "agent.md"


def test_the_manuals_example_runs(model, tmp_path, tmp_path_factory):
    [code] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "notes.txt").write_text("Buy aples")
    fix = {"path": "notes.txt", "old_text": "aples", "new_text": "apples"}
    model.says("To buy apples.").calls(("replace_text", fix)).says("Fixed.")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "HOME": str(tmp_path_factory.mktemp("home"))}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True)
    assert output == "Buy aples\nTo buy apples.\n[replace_text]\nFixed."
    assert (tmp_path / "notes.txt").read_text() == "Buy apples"
