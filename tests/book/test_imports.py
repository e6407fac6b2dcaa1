"""Imports run one way, from the command line down to the mathematics."""

import ast
import graphlib
import re

from tools.chapters import ROOT, read_chapters

PACKAGE = ROOT / "mnrbm"
CHAPTERS = read_chapters()
IN_ORDER = re.findall(r"(book/[\w/]+)\.ipynb", (ROOT / "_toc.yml").read_text())
EXPORTED = [m for name in IN_ORDER if (m := CHAPTERS[ROOT / f"{name}.md"].metadata.get("exports"))]
FOLDERS = [{"cli"}, {"report", "experiments"}, {"store", "plots"}, {"estimators"}]
FOLDERS += [{"fitting", "inputs"}, {"engine"}]
FOLDER_OF_PART = {"machine": "", "penalty": "", "network": "", "paper": "experiments"}


def imported_by(path):
    """The dotted names that a file imports from the package, wherever in the file it does."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, path
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1:] for name in names if name.startswith("mnrbm."))


def needs(part):
    """The package's other top-level modules and folders that this one imports."""
    files = [*PACKAGE.glob(f"{part}.py"), *(PACKAGE / part).rglob("*.py")]
    return {name[0] for file in files for name in imported_by(file)} - {part}


MATHEMATICS = {module.partition(".")[0] for module in EXPORTED} - {"experiments"}
GRAPH = {part: needs(part) for part in {*MATHEMATICS, "registry", "io"}.union(*FOLDERS)}


def test_the_top_is_the_paper_and_each_later_part_has_its_folder():
    found = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == {*GRAPH, "__init__", "__main__"}
    for page, chapter in CHAPTERS.items():
        if module := chapter.metadata.get("exports"):
            part = page.parent.name
            assert module.rpartition(".")[0] == FOLDER_OF_PART.get(part, part), page


def test_no_import_goes_through_the_root_or_an_old_path():
    assert set().union(*GRAPH.values()) <= set(GRAPH)
    for file in PACKAGE.rglob("*.py"):
        for name in imported_by(file):
            module = PACKAGE.joinpath(*name[:-1])
            assert module.is_dir() or module.with_suffix(".py").exists(), (file, name)


def test_there_is_no_circle_even_between_folders():
    assert set(graphlib.TopologicalSorter(GRAPH).static_order()) >= set(GRAPH)


def test_no_part_imports_a_folder_above_it():
    for level, folders in enumerate(FOLDERS):
        below = set(GRAPH).difference(*FOLDERS[: level + 1])
        assert {part: GRAPH[part] & folders for part in below if GRAPH[part] & folders} == {}


def test_io_and_the_registry_stand_alone():
    assert GRAPH["io"] == GRAPH["registry"] == set()


def test_an_exported_module_needs_only_earlier_chapters():
    for place, module in enumerate(EXPORTED):
        path = PACKAGE / f"{module.replace('.', '/')}.py"
        needed = {".".join(name[:-1]) for name in imported_by(path)}
        assert needed <= {*EXPORTED[:place], "registry"}, module
