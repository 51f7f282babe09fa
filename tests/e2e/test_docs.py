"""The manual's code runs, its links lead somewhere, and its option tables are current."""

import os
import re
import subprocess
import sys

import pytest

from option_tables import PAGE, page_text
from server_process import BUILD, ROOT

PAGES = """
    analysis campaigns cli clients clustering distributions ecosystem generative gp kernel-machines
    linear maps markov networks optimizers pca pinn python spreadsheet-guide trees
"""
RUNNABLE = ["README.md", *(f"docs/{page}.md" for page in PAGES.split())]


def blocks(text, opening):
    return re.findall(rf"^```{opening}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", RUNNABLE)
def test_a_pages_code_runs(start_server, tmp_path, page):
    """Runs its `python` and `sh` blocks. Those marked `console` set things up, and are left."""
    server = start_server()
    address = server.address
    text = (ROOT / page).read_text().replace("localhost:50051", address)
    text = text.replace("127.0.0.1:50080", server.http)
    for title, content in blocks(text, 'csv title="([^"]+)"'):
        (tmp_path / title).write_text(content)
    environment = os.environ | {"LEADLINE_SERVER": address, "PATH": f"{BUILD}:{os.defpath}"}
    scripts = {"python": [sys.executable, "-c"], "sh": ["bash", "-euc"]}
    assert any(blocks(text, language) for language in scripts)
    for language, command in scripts.items():
        script = "\n".join(blocks(text, language))
        subprocess.run([*command, script], cwd=tmp_path, env=environment, check=True)


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#: ]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_option_tables_are_current():
    assert PAGE.read_text() == page_text(), "run ./run docs"
