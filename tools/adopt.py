"""Carry the edits of a notebook into its chapter's .md."""

import re
from pathlib import Path

from nbformat import NotebookNode

from tools.cells import as_myst, digests, survives_myst, written
from tools.chapters import Problem, read_chapter, shown
from tools.merge import merge
from tools.notebooks import common_base, mark_adopted, read_notebook

FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
NEW_FRONT_MATTER = """---
jupytext:
  text_representation: {extension: .md, format_name: myst}
kernelspec: {display_name: Python 3, language: python, name: python3}
---
"""


def check_writable(page: Path, notebook: NotebookNode) -> None:
    """Refuse a notebook that a .md cannot hold."""
    for number, cell in enumerate(notebook.cells, start=1):
        where = f"{shown(page.with_suffix('.ipynb'))} was not adopted: cell {number}"
        if any(f"attachment:{name}" in cell.source for name in cell.get("attachments", {})):
            raise Problem(
                f"{where} holds a pasted picture. Save it in book/_static, link to that file, "
                "and run `make adopt` again."
            )
        if not all(map(survives_myst, written(NotebookNode(cells=[cell])))):
            raise Problem(
                f"{where} would be read differently in the .md. Close any open ``` fence, remove "
                "any +++ line or {code-cell} fence, and run `make adopt` again."
            )


def adopt(page: Path) -> None:
    """Merge a notebook's edits into its .md, which is made if there is none."""
    notebook = read_notebook(page)
    if notebook is None:
        return
    if page.exists():
        chapter = read_chapter(page)
        base = common_base(page, notebook)
        if digests(notebook) == base:
            return
        head = "".join(FRONT_MATTER.findall(page.read_text(encoding="utf-8")))
        body = merge(base, written(chapter), written(notebook))
    else:
        head, body = NEW_FRONT_MATTER, as_myst(written(notebook))
    check_writable(page, notebook)
    page.write_text(f"{head}\n{body}", encoding="utf-8", newline="\n")
    mark_adopted(page, notebook)
    print(f"adopted the edits of {page.stem}.ipynb")
    read_chapter(page)  # reports any conflict marks
