"""Write each chapter's executed notebook from its .md, or carry edits of a notebook back."""

import argparse
import shlex
import sys
from pathlib import Path

from nbformat import NotebookNode

from tools.adopt import adopt
from tools.cells import written
from tools.chapters import ROOT, Problem, find_chapters, read_chapter, shown
from tools.execute import execute
from tools.notebooks import is_as_stored, protect_notebook, read_notebook, store, take_outputs


def run(page: Path, chapter: NotebookNode, package: Path, always: bool = False) -> None:
    """Give a chapter its outputs. Unless its code has changed, they stay as they were published."""
    protect_notebook(page, chapter)
    if always or not take_outputs(page, chapter):
        print(f"running {page.name}", flush=True)
        execute(page, chapter, package)


def refresh(page: Path, root: Path, always: bool) -> None:
    """Bring a notebook up to date, unless that would lose an edit."""
    chapter, notebook = read_chapter(page), read_notebook(page)
    if not always and notebook and is_as_stored(notebook) and written(notebook) == written(chapter):
        return
    run(page, chapter, root.resolve(), always)
    protect_notebook(page, chapter)  # JupyterLab may have saved during the run
    store(page, chapter)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="chapters to run even if they are unchanged")
    parser.add_argument("--adopt", action="store_true", help="carry notebooks' edits to the .md")
    parser.add_argument("--root", type=Path, default=ROOT, help="the checkout to work on")
    options = parser.parse_args()
    pages = find_chapters(options.root)
    for notebook in sorted((options.root / "book").glob("[!.]*/*.ipynb")):
        page = notebook.with_suffix(".md")
        if page not in pages and options.adopt and page.stem in options.names:
            pages.append(page)
        elif page not in pages:
            print(
                f"{shown(notebook)} has no .md, and was left alone. To make it a chapter, run "
                f"`.venv/bin/python -m tools.refresh --adopt {shlex.quote(page.stem)}`."
            )
    if unknown := set(options.names) - {page.stem for page in pages}:
        parser.error(f"no such chapter: {', '.join(sorted(unknown))}")
    problems = []
    for page in pages:
        if options.names and page.stem not in options.names:
            continue
        try:
            if options.adopt:
                adopt(page)
            else:
                refresh(page, options.root, always=bool(options.names))
        except Problem as problem:
            problems.append(str(problem))
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
