"""Make nbval check the package: each exported cell runs, and then gives way to its module."""

import ast
from typing import Any

import nbformat
from nbval.plugin import IPyNbCell

from tools.chapters import is_exported, read_chapters

MODULES = {page.stem: chapter.metadata.get("exports") for page, chapter in read_chapters().items()}


def defined_names(source: str) -> list[str]:
    names = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        else:
            found = (name for name in ast.walk(node) if isinstance(name, ast.Name))
            names += [name.id for name in found if isinstance(name.ctx, ast.Store)]
    return names


def pytest_collection_modifyitems(items: list[Any]) -> None:
    for item in items:
        if isinstance(item, IPyNbCell) and is_exported(item.cell):
            module, source = MODULES[item.path.stem], item.cell.source
            imports = [f"from mnrbm.{module} import {name}" for name in defined_names(source)]
            item.cell = nbformat.from_dict(item.cell | {"source": "\n".join([source, *imports])})
