"""Read and store a chapter's notebook, with the record that tells an edit from a mere run.

`made_from` in its metadata holds a digest of each cell that it last shared with the .md.
`stored` is a digest of the whole file, and so shows whether anything else has saved it since.
`ran` is a digest of its code and outputs, and so shows whether those are still of our own run.
"""

import json
import subprocess
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from tools.cells import digest, digests, written
from tools.chapters import Problem, fold, shown


def read_notebook(page: Path) -> NotebookNode | None:
    path = page.with_suffix(".ipynb")
    try:
        return nbformat.read(path, as_version=4) if path.exists() else None
    except (ValueError, nbformat.ValidationError):
        raise Problem(
            f"{shown(path)} is not a valid notebook. Mend it, or delete it and run `make export`."
        ) from None


def whole_digest(notebook: NotebookNode) -> str:
    content = json.loads(nbformat.writes(notebook))
    content["metadata"].pop("stored", None)
    return digest(content)


def is_as_stored(notebook: NotebookNode) -> bool:
    return notebook.metadata.get("stored") == whole_digest(notebook)


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]


def run_digest(notebook: NotebookNode, outputs_of: NotebookNode) -> str:
    """A digest of one notebook's code, and of another's outputs."""
    code = [cell.text for cell in written(notebook) if cell.kind == "code"]
    return digest([code, [cell.outputs for cell in code_cells(outputs_of)]])


def committed_notebook(page: Path) -> NotebookNode | None:
    """The notebook as git has it, whatever a reader has run in it since."""
    command = ["git", "show", f":./{page.stem}.ipynb"]
    try:
        text = subprocess.check_output(command, cwd=page.parent, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return None
    return nbformat.reads(text.decode(), as_version=4)


def take_outputs(page: Path, chapter: NotebookNode) -> bool:
    """Give a chapter the outputs of our last run, if that was of the same code. Says if it did."""
    for source in read_notebook, committed_notebook:
        notebook = source(page)
        if notebook and notebook.metadata.get("ran") == run_digest(chapter, notebook):
            cells = zip(code_cells(chapter), code_cells(notebook), strict=True)
            for count, (cell, earlier) in enumerate(cells, start=1):
                cell.outputs, cell.execution_count = earlier.outputs, count
            return True
    return False


def store(page: Path, chapter: NotebookNode) -> None:
    """Write a chapter that has its outputs, as its notebook."""
    fold(chapter)
    for index, cell in enumerate(chapter.cells):
        cell.id = f"cell-{index}"
    chapter.nbformat_minor = 5
    chapter.metadata = NotebookNode(
        kernelspec=chapter.metadata.kernelspec,
        language_info={"name": "python", "pygments_lexer": "ipython3"},
        made_from=" ".join(digests(chapter)),
        ran=run_digest(chapter, chapter),
    )
    chapter.metadata.stored = whole_digest(chapter)
    nbformat.write(chapter, page.with_suffix(".ipynb"))
    adoption_record(page, chapter).unlink(missing_ok=True)  # from an earlier time at this text


def adoption_record(page: Path, notebook: NotebookNode) -> Path:
    """Where we note what was last adopted from a notebook with this `made_from`.

    A tab that stays open in JupyterLab saves its old `made_from` again with each new edit.
    """
    origin = digest(notebook.metadata.get("made_from"))
    return page.parent / ".ipynb_checkpoints" / f"{page.stem}-{origin}.adopted"


def mark_adopted(page: Path, notebook: NotebookNode) -> None:
    """Note that the .md now holds all of a notebook's edits."""
    record = adoption_record(page, notebook)
    record.parent.mkdir(exist_ok=True)
    notebook.metadata.made_from = " ".join(digests(notebook))
    record.write_text(f"{page.stat().st_mtime_ns} {notebook.metadata.made_from}", encoding="utf-8")
    nbformat.write(notebook, page.with_suffix(".ipynb"))


def common_base(page: Path, notebook: NotebookNode) -> list[str]:
    """The digests of the cells that the two files last shared."""
    record = adoption_record(page, notebook)
    if record.exists() and not is_as_stored(notebook):
        written_at, *adopted = record.read_text(encoding="utf-8").split()
        # Any later .md may have been put back, as by `git restore`, even if its text is the same.
        if written_at == str(page.stat().st_mtime_ns):
            return adopted
    return notebook.metadata.get("made_from", "").split()


def protect_notebook(page: Path, chapter: NotebookNode) -> None:
    """Refuse to go on if the notebook holds text that writing it from the .md would lose."""
    notebook = read_notebook(page)
    if notebook and digests(notebook) not in (
        digests(chapter),
        common_base(page, notebook),
    ):
        raise Problem(
            f"{shown(page.with_suffix('.ipynb'))} has edits of its own, and was left alone. "
            "Run `make adopt` to carry them into the .md, or delete the notebook to drop them."
        )
