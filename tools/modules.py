"""The text of the module that a chapter exports."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

from nbformat import NotebookNode

from tools.cells import digest
from tools.chapters import MEND, ROOT, Problem, is_exported, locate, shown

ORIGIN = "# Exported from "
DIGEST_LINE = re.compile(
    r"^# Digest, by which an edit of this file is noticed: \w+\n", re.MULTILINE
)
TITLE = re.compile(r"^# (.+)", re.MULTILINE)
# Left to itself, Ruff takes a module that is not yet written for someone else's.
ISORT = "lint.isort={known-first-party=['mnrbm'], split-on-trailing-comma=false}"
SORT_IMPORTS = ("check", "--select=I", "--fix", f"--config={ISORT}")
FIND_UNDEFINED = ("check", "--select=F821", "--exit-zero", "--output-format=json")


def ruff(source: str, *arguments: str) -> str:
    command = [sys.executable, "-m", "ruff", *arguments, "-q", "--stdin-filename=mnrbm/module.py"]
    return subprocess.check_output(command, input=source, encoding="utf-8", cwd=ROOT)


def exported_lines(chapter: NotebookNode) -> list[tuple[int, str]]:
    """Each line of the exported cells, with the index of its cell."""
    return [
        (index, line)
        for index, cell in enumerate(chapter.cells)
        if is_exported(cell)
        for line in cell.source.splitlines()
    ]


def check_syntax(page: Path, chapter: NotebookNode) -> None:
    for index, cell in enumerate(chapter.cells):
        try:
            if is_exported(cell):
                compile(cell.source, "<cell>", "exec")
        except SyntaxError as error:
            line = cell.source.splitlines()[(error.lineno or 1) - 1].strip()
            where = locate(page, chapter, index)
            raise Problem(f"{where} is not valid Python: {error.msg}\n    {line}\n{MEND}") from None


def check_names(page: Path, chapter: NotebookNode, source: str) -> None:
    """Refuse a name that the notebook may know from an untagged cell, but the module would not."""
    for finding in json.loads(ruff(source, *FIND_UNDEFINED)):
        index, line = exported_lines(chapter)[finding["location"]["row"] - 1]
        raise Problem(
            f"{locate(page, chapter, index)} uses a name that no exported cell defines. "
            f"{finding['message']}\n    {line.strip()}\n"
            f"If another cell defines it, tag that cell export. {MEND}"
        )


def with_imports_first(source: str) -> str:
    """Formatted source, with its top-level imports moved up. Each has its lines to itself."""
    lines, imports = source.splitlines(), []
    for node in reversed(ast.parse(source).body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports += lines[node.lineno - 1 : node.end_lineno]
            del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join([*imports, "", *lines])


def module_text(page: Path, chapter: NotebookNode) -> str:
    """The module that a chapter exports, formatted as if typed by hand."""
    check_syntax(page, chapter)
    check_names(page, chapter, "\n".join(line for _, line in exported_lines(chapter)))
    prose = "\n".join(cell.source for cell in chapter.cells if cell.cell_type == "markdown")
    if not (title := TITLE.search(prose)):
        raise Problem(f"{shown(page)} needs a `# Title`, which becomes its module's docstring.")
    header = f'{ORIGIN}{shown(page)}. Edit it, then run `make export`.\n"""{title[1]}."""'
    cells = "\n\n\n".join(cell.source for cell in chapter.cells if is_exported(cell))
    source = f"{header}\n\n{with_imports_first(ruff(cells, 'format'))}"
    return with_digest(ruff(ruff(source, *SORT_IMPORTS), "format"))


def without_digest(text: str) -> str:
    return DIGEST_LINE.sub("", text, count=1)


def with_digest(text: str) -> str:
    """A module whose second line is a digest of the others."""
    origin, _, rest = text.partition("\n")
    return f"{origin}\n# Digest, by which an edit of this file is noticed: {digest(text)}\n{rest}"
