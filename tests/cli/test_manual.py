"""The examples in the README and the tutorial run as written, and the manual is whole."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from kgrec.cli.app import app
from kgrec.workspace import Workspace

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


def test_the_reference_has_every_command_and_method():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    commands = [f"kgrec {name}" for name in typer.main.get_command(app).commands]
    methods = [f"ws.{name}" for name in dir(Workspace) if not name.startswith("_")]
    assert [name for name in commands + methods if not re.search(rf"{name}\b", page)] == []


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, file, anchor))
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
