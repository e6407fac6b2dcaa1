"""Find and read the book's chapters: the MyST files that hold code cells."""

import re
from itertools import pairwise
from pathlib import Path

from jupytext.myst import MystMetadataParsingError, myst_to_notebook
from nbformat import NotebookNode, ValidationError, from_dict

ROOT = Path(__file__).resolve().parent.parent
CAPTION = re.compile(r"\*Figure\. (.*?)(?:\.\s|\.?\*)", re.DOTALL)
CONFLICT_MARKS = ("<<<<<<< ", ">>>>>>> ")
MEND = "Mend the .md and run `make export`, or the notebook and run `make adopt`."


class Problem(Exception):
    """Something for the author to mend. Its message says how."""


def shown(path: Path) -> str:
    """A chapter's or notebook's path from the top of the checkout."""
    return "/".join(path.parts[-3:])


def read_chapter(page: Path) -> NotebookNode:
    """The notebook that a chapter's source describes."""
    text = page.read_text(encoding="utf-8")
    for number, line in enumerate(text.splitlines(), start=1):
        if line.startswith(CONFLICT_MARKS):
            raise Problem(
                f"{shown(page)}, line {number}, holds two versions, between <<<<<<< and >>>>>>>. "
                "Keep the text that you want, delete the marks, and run `make export`."
            )
    try:
        chapter = myst_to_notebook(text, add_source_map=True)
    except (MystMetadataParsingError, ValidationError) as error:
        raise Problem(f"{shown(page)} cannot be read. {str(error).splitlines()[0]}") from None
    for index, cell in enumerate(chapter.cells):
        if others := set(cell.metadata) - {"tags"}:  # adopting an edit would drop them
            raise Problem(
                f"{locate(page, chapter, index)} has the option {min(others)}. "
                "Delete it: a cell carries only tags."
            )
    return chapter


def find_chapters(root: Path = ROOT) -> list[Path]:
    return [
        page
        for page in sorted((root / "book").glob("[!.]*/*.md"))  # not JupyterLab's checkpoints
        if page.with_suffix(".ipynb").exists() or "```{code-cell}" in page.read_text("utf-8")
    ]


def read_chapters(root: Path = ROOT) -> dict[Path, NotebookNode]:
    """Each chapter's source file, and the notebook that it describes."""
    return {page: read_chapter(page) for page in find_chapters(root)}


def locate(page: Path, chapter: NotebookNode, index: int) -> str:
    """Name a cell so that it can be found in either file."""
    return f"{shown(page)}, line {chapter.metadata.source_map[index]}: cell {index + 1}"


def is_exported(cell: NotebookNode) -> bool:
    """Whether a cell belongs to the package."""
    return cell.cell_type == "code" and "export" in cell.metadata.get("tags", [])


def fold(notebook: NotebookNode) -> None:
    """Fold the cells as their tags ask, in JupyterLab and on the page, and describe the figures."""
    for cell, following in pairwise([*notebook.cells, from_dict({"source": ""})]):
        tags = cell.metadata.get("tags", [])
        page: dict[str, object] = {}
        if caption := CAPTION.match(following.source):
            page["image"] = {"alt": " ".join(caption[1].split())}
        if "hide-cell" in tags:
            cell.metadata.jupyter = {"source_hidden": True, "outputs_hidden": True}
            page |= {"code_prompt_show": "Show the check", "code_prompt_hide": "Hide the check"}
        elif "hide-input" in tags:
            cell.metadata.jupyter = {"source_hidden": True}
            page["code_prompt_show"] = "Show the code" + (" of this figure" if caption else "")
        if page:
            cell.metadata.mystnb = page
