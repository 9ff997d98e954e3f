"""The examples in the README and the tutorial run as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"```(\w+)(?: file=(\S+))?\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["docs/tutorial.md", "README.md"])
def test_examples(tmp_path, page):
    files = {name: text for _, name, text in blocks("docs/tutorial.md") if name}
    if page == "README.md":  # it assumes files with the usual column names and actions
        files = {
            "books.csv": files["books.csv"],
            "loans.csv": "user,item\nann,b1\n",
            "reports/a.md": "# Tides\n\nHigh.",
        }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    runners = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    outputs = [
        subprocess.check_output([*runners[language], text], cwd=tmp_path, env=environment, text=True)
        for language, _, text in blocks(page)
        if language in runners
    ]
    assert len(outputs) == 2
    assert all("“Tides of the North Sea”" in output for output in outputs)
