"""Export the cells tagged `export` to the module that their chapter names.

New modules are first tried in a copy of the package. They are written only if all of that copy
imports, and their chapters run on it.
"""

import argparse
import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode

from tools.chapters import MEND, ROOT, Problem, is_exported, locate, read_chapters, shown
from tools.modules import ORIGIN, exported_lines, module_text, with_digest, without_digest
from tools.notebooks import protect_notebook, store
from tools.refresh import run

DIFF_LINES = 20
IMPORT_ALL = """
import importlib, pkgutil, mnrbm
for module in pkgutil.walk_packages(mnrbm.__path__, "mnrbm."):
    importlib.import_module(module.name)
"""


class Export(NamedTuple):
    page: Path
    chapter: NotebookNode
    module: str  # its path from the top of the checkout
    text: str


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""


def exports(root: Path) -> list[Export]:
    """What each exported module should hold."""
    found: dict[str, Export] = {}
    for page, chapter in read_chapters(root).items():
        name = chapter.metadata.get("exports")
        if bool(name) != any(map(is_exported, chapter.cells)):
            raise Problem(
                f"{shown(page)} needs both `exports: MODULE` and cells tagged export, or neither."
            )
        if not name:
            continue
        module = f"mnrbm/{name.replace('.', '/')}.py"
        if (root / module).exists() and not read(root / module).startswith(ORIGIN):
            raise Problem(f"{shown(page)} cannot export {module}: it is written by hand.")
        if module in found:
            raise Problem(f"Two chapters export {module}; the second is {page.name}.")
        found[module] = Export(page, chapter, module, module_text(page, chapter))
    return list(found.values())


def strays(root: Path, wanted: Sequence[Export]) -> list[str]:
    """A complaint for each module that was exported once, and no longer is."""
    paths = {*(root / "mnrbm").rglob("*.py")} - {root / export.module for export in wanted}
    return [
        f"{path.relative_to(root).as_posix()} comes from no chapter. Delete it."
        for path in sorted(paths)
        if read(path).startswith(ORIGIN)
    ]


def hand_edit(export: Export, present: str) -> str | None:
    """A complaint if the module holds text that neither an export nor the chapter accounts for."""
    ours, theirs = without_digest(export.text), without_digest(present)
    if not present or ours == theirs or present == with_digest(theirs):
        return None
    cause = "was edited by hand" if theirs != present else "has no digest, so it may hold an edit"
    diff = difflib.unified_diff(ours.splitlines(), theirs.splitlines(), n=0, lineterm="")
    lines = [f"    {line}" for line in list(diff)[2:] if not line.startswith("@@")]
    if len(lines) > DIFF_LINES:
        lines[DIFF_LINES:] = [f"    and {len(lines) - DIFF_LINES} more lines"]
    found = f"{export.module} differs from its chapter and {cause}. It was left alone."
    advice = (
        "To keep the edit (+), make it in the chapter that the module's first line names. "
        "To drop it, delete the module. Then run `make export`."
    )
    return "\n".join([found, *lines, advice])


def write(changed: Sequence[Export], root: Path) -> None:
    for export in changed:
        (root / export.module).parent.mkdir(exist_ok=True)
        (root / export.module).write_text(export.text, encoding="utf-8", newline="\n")


def check_imports(changed: Sequence[Export], copy: Path) -> None:
    """Import every module of the copy. If one fails, name the cell that is to blame."""
    command = [sys.executable, "-c", IMPORT_ALL]
    result = subprocess.run(command, cwd=copy, capture_output=True, encoding="utf-8")
    if not result.returncode:
        return
    trace = result.stderr.replace(f"{copy}{os.sep}", "")
    frames = re.findall(r'File "(mnrbm/.+?)", line \d+.*\n +(.+)', trace)
    raised, by_module = trace.splitlines()[-1], {export.module: export for export in changed}
    for module, line in reversed(frames):
        if export := by_module.get(module):
            index, _ = max(  # the module is formatted, so its line may not be the cell's
                exported_lines(export.chapter),
                key=lambda own: difflib.SequenceMatcher(None, own[1].strip(), line).ratio(),
            )
            where = locate(export.page, export.chapter, index)
            raise Problem(f"{where} raised {raised}\n    {line}\n{MEND}")
    pages = ", ".join(shown(export.page) for export in changed)
    raise Problem(f"The changes to {pages} would break {frames[-1][0]}: {raised}\n{MEND}")


def try_and_write(changed: Sequence[Export], root: Path) -> None:
    """Write these modules and their notebooks, or none of them."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve()
        shutil.copytree(root / "mnrbm", copy / "mnrbm")
        (copy / "book").symlink_to(root.resolve() / "book")  # for the stored results
        write(changed, copy)
        check_imports(changed, copy)
        for export in changed:
            run(export.page, export.chapter, package=copy)
    for export in changed:
        protect_notebook(export.page, export.chapter)  # JupyterLab may have saved meanwhile
    write(changed, root)
    for export in changed:
        store(export.page, export.chapter)


def export_all(root: Path, check: bool, force: bool) -> None:
    wanted = exports(root)
    changed = [export for export in wanted if read(root / export.module) != export.text]
    problems = strays(root, wanted)
    for export in [] if force else changed:
        if complaint := hand_edit(export, read(root / export.module)):
            problems.append(complaint)
        elif check:
            problems.append(f"{export.module} differs from its chapter: run `make export`.")
    if problems:
        raise Problem("\n".join(problems))
    if force:
        write(changed, root)
    elif changed:
        try_and_write(changed, root)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="write nothing, and fail on drift")
    mode.add_argument("--force", action="store_true", help="write untried, dropping any hand edit")
    parser.add_argument("--root", type=Path, default=ROOT, help="the checkout to work on")
    options = parser.parse_args()
    try:
        export_all(options.root, options.check, options.force)
    except Problem as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
