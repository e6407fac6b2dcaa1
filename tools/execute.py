"""Run a chapter, so that a second run would give the same notebook."""

import os
import re
from pathlib import Path

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from tools.chapters import MEND, Problem, locate, shown

COLOURS = re.compile(r"\x1b\[[\d;]*m")


def failing_line(cell: NotebookNode, error: CellExecutionError) -> str:
    """The line of a cell at which it raised, or else its first."""
    traceback = COLOURS.sub("", error.traceback)
    found = re.search(rf"Cell In\[{cell.execution_count}\], line (\d+)", traceback)
    lines = cell.source.strip().splitlines()
    return lines[min(int(found[1]), len(lines)) - 1 if found else 0].strip()


def execute(page: Path, chapter: NotebookNode, package: Path) -> None:
    """Give a chapter its outputs, in place. It imports the `mnrbm` in the folder `package`."""
    if "kernelspec" not in chapter.metadata:
        raise Problem(f"{shown(page)} names no kernel. Copy another chapter's front matter.")
    started: list[int] = []

    def failure(index: int, what: str) -> Problem:
        return Problem(f"{locate(page, chapter, index)} {what}\n{MEND}")

    # One thread, as in the tests: the last digits depend on it.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(package)}
    try:
        NotebookClient(
            chapter,
            record_timing=False,
            coalesce_streams=True,
            store_widget_state=False,
            extra_arguments=["--log-level=ERROR"],
            resources={"metadata": {"path": page.parent}},
            on_cell_execute=lambda cell, cell_index: started.append(cell_index),
        ).execute(env=environment)
    except CellExecutionError as error:
        line = failing_line(chapter.cells[started[-1]], error)
        raised = f"{error.ename}: {error.evalue}".strip(": \n")
        raise failure(started[-1], f"raised {raised}\n    {line}") from None
    except DeadKernelError:
        raise failure(started[-1], "stopped the kernel.") from None
    for index, cell in enumerate(chapter.cells):
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":  # a warning would show this machine's paths
                raise failure(index, f"wrote to standard error:\n{output.text.rstrip()}")
