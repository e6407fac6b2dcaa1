"""Editing a toy chapter: its .md, its module, and its notebook as JupyterLab saves it."""

import re
import subprocess
import sys
import uuid

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output, new_raw_cell

from tools import export, refresh
from tools.cells import written
from tools.chapters import read_chapter

TOY = """---
exports: toy  # a comment
kernelspec: {display_name: Python 3, language: python, name: python3}
---

# A toy

Some prose.

```{code-cell} ipython3
:tags: [export]

import math

ROOT = math.sqrt(4)
```

```{code-cell} ipython3
:tags: [hide-input]

print(ROOT)
```

*Figure. A root. It is positive.*

<details><summary>Solution</summary>

It is two.

</details>

```{code-cell} ipython3
:tags: [hide-cell]

assert ROOT > 0
```
"""


class Toy:
    def __init__(self, root):
        self.root, self.module = root, root / "mnrbm/toy.py"
        self.page, self.notebook = root / "book/part/toy.md", root / "book/part/toy.ipynb"
        self.page.parent.mkdir(parents=True)
        self.module.parent.mkdir()
        self.module.with_name("__init__.py").write_text("from mnrbm import toy\n")
        self.page.write_text(TOY)

    def run(self, tool, *flags):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["tool", "--root", str(self.root), *flags])
            tool.main()

    def make_export(self):
        self.run(export)
        self.run(refresh)

    def make_adopt(self):
        self.run(refresh, "--adopt")
        self.make_export()

    def open(self):
        return nbformat.read(self.notebook, 4)

    def save(self, tab):
        """Save as JupyterLab does, once every cell has been unfolded and run."""
        if tab.cells[-1].source:
            tab.cells.append(new_code_cell())
        for count, cell in enumerate(tab.cells, start=7):
            cell.id = str(uuid.uuid4())
            cell.metadata.pop("jupyter", None)
            cell.metadata.setdefault("tags", [])
            cell.metadata.update(editable=True, slideshow={"slide_type": ""})
            if cell.cell_type == "code":
                cell.metadata.update(trusted=True, scrolled=True, collapsed=False)
                cell.execution_count, cell.outputs = count, [new_output("stream", text="other")]
        tab.metadata.kernelspec.display_name = "Python 3 (ipykernel)"
        tab.metadata.language_info.version = "3.11.7"
        tab.metadata.widgets = {"application/vnd.jupyter.widget-state+json": {"state": {}}}
        nbformat.write(tab, self.notebook)

    def edit_notebook(self, old, new, tab=None):
        tab = tab or self.open()
        (cell,) = [cell for cell in tab.cells if old in cell.source]
        cell.source = cell.source.replace(old, new)
        self.save(tab)

    def edit_page(self, old, new):
        replace(self.page, old, new)

    def printed(self):
        return "".join(out.text for cell in self.open().cells for out in cell.get("outputs", []))


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    toy = Toy(tmp_path_factory.mktemp("original"))
    toy.make_export()
    return toy


@pytest.fixture
def toy(tmp_path, original):
    toy = Toy(tmp_path)
    toy.notebook.write_bytes(original.notebook.read_bytes())
    toy.module.write_bytes(original.module.read_bytes())
    return toy


def test_only_a_changed_or_named_chapter_is_run_and_it_gives_the_same_file(toy, original, capsys):
    toy.make_adopt()
    assert capsys.readouterr().out == ""
    toy.run(refresh, "toy")
    assert capsys.readouterr().out == "running toy.md\n"
    assert toy.notebook.read_text() == original.notebook.read_text()


def test_running_a_notebook_and_pressing_enter_are_no_edits(toy, original):
    toy.edit_notebook("print(ROOT)", "\nprint(ROOT)\n    ")
    toy.make_adopt()
    assert toy.page.read_text() == TOY
    assert toy.notebook.read_text() == original.notebook.read_text()


@pytest.mark.parametrize("make", [Toy.make_export, Toy.make_adopt])
def test_a_notebook_that_was_only_run_follows_its_edited_chapter(toy, make):
    toy.save(toy.open())
    toy.edit_page("sqrt(4)", "sqrt(9)")
    make(toy)
    assert toy.printed() == "3.0\n"


def test_an_edit_is_kept_from_export_and_adopted_alone(toy):
    toy.edit_notebook("sqrt(4)", "sqrt(9)\n")
    saved = toy.notebook.read_text()
    for names in ([], ["toy"]):
        with pytest.raises(SystemExit, match="make adopt"):
            toy.run(refresh, *names)
    assert toy.notebook.read_text() == saved
    toy.make_adopt()
    assert toy.page.read_text() == TOY.replace("sqrt(4)", "sqrt(9)")
    assert toy.printed() == "3.0\n" and "sqrt(9)" in toy.module.read_text()
    _, _, figure, _, solution = toy.open().cells
    assert figure.metadata.mystnb.image.alt == "A root"
    assert solution.metadata.jupyter == {"source_hidden": True, "outputs_hidden": True}


@pytest.mark.parametrize("reloaded", [True, False], ids=["reloaded", "tab left open"])
def test_one_cell_is_edited_again_and_again(toy, reloaded):
    tab = None if reloaded else toy.open()
    for old, new in [("(4)", "(9)"), ("(9)", "(16)"), ("(16)", "(4)"), ("(4)", "(9)")]:
        toy.edit_notebook(old, new, tab)
        toy.run(refresh, "--adopt")
        toy.run(refresh)
        assert toy.page.read_text() == TOY.replace("(4)", new)


@pytest.mark.parametrize("mended", ["print(ROOT)", "print(-ROOT)"])
@pytest.mark.parametrize("where", ["chapter", "notebook", "tab left open"])
def test_an_adopted_typo_can_be_mended_in_either_file(toy, where, mended):
    tab = toy.open()
    toy.edit_notebook("print(ROOT)", "print(ROTO)", tab)
    with pytest.raises(SystemExit, match="NameError"):
        toy.make_adopt()
    if where == "chapter":
        toy.edit_page("print(ROTO)", mended)
        toy.make_export()
    else:
        toy.edit_notebook("print(ROTO)", mended, tab if where == "tab left open" else None)
        toy.make_adopt()
    assert toy.page.read_text() == TOY.replace("print(ROOT)", mended)
    assert written(toy.open()) == written(read_chapter(toy.page))


def test_an_edit_can_be_made_again_after_both_files_were_restored(toy, original):
    for _ in range(2):
        toy.page.write_text(TOY)
        toy.notebook.write_bytes(original.notebook.read_bytes())
        toy.edit_notebook("(4)", "(9)")
        toy.run(refresh, "--adopt")
        assert "sqrt(9)" in toy.page.read_text()


@pytest.mark.parametrize("other_edit", ["ROOT > 0", "ROOT > 1"])
def test_an_undone_adoption_does_not_erase_the_same_edit_in_the_chapter(toy, original, other_edit):
    toy.edit_notebook("(4)", "(9)")
    toy.run(refresh, "--adopt")
    toy.notebook.write_bytes(original.notebook.read_bytes())
    toy.edit_notebook("ROOT > 0", other_edit)
    toy.page.write_text(TOY.replace("(4)", "(9)"))
    toy.make_export() if other_edit == "ROOT > 0" else None
    toy.make_adopt()
    assert toy.page.read_text() == TOY.replace("(4)", "(9)").replace("ROOT > 0", other_edit)
    assert "sqrt(9)" in toy.module.read_text()


def test_cells_of_every_kind_are_added_split_joined_and_deleted(toy):
    tab = toy.open()
    _, exported, figure, _, solution = tab.cells
    exported.source += "\n" + figure.source
    tab.cells = [
        new_markdown_cell("Above the title, with η."),
        new_markdown_cell("# A toy\n"),
        new_markdown_cell("```python\nshown = 1\n```"),
        exported,
        new_raw_cell("raw text"),
        new_markdown_cell(""),
        new_code_cell('print("""\n```\nfenced\n```\n""")', metadata={"tags": ["hide-input"]}),
        solution,
    ]
    toy.save(tab)
    toy.make_adopt()
    assert written(read_chapter(toy.page)) == written(toy.open()) == written(tab)
    assert len(toy.open().cells) == 7 and '"""A toy."""' in toy.module.read_text()


@pytest.mark.parametrize(
    "cell",
    [
        new_markdown_cell("```python\nnever closed"),
        new_markdown_cell("one\n\n+++\n\ntwo"),
        new_markdown_cell("+++ not JSON"),
        new_markdown_cell("```{code-cell}\n1\n```"),
        new_markdown_cell("![](attachment:a.png)", attachments={"a.png": {"image/png": "AA=="}}),
    ],
)
def test_a_cell_that_the_chapter_cannot_hold_is_named_and_kept(toy, cell):
    tab = toy.open()
    tab.cells.insert(1, cell)
    toy.save(tab)
    with pytest.raises(SystemExit, match="toy.ipynb was not adopted: cell 2 .* `make adopt` again"):
        toy.make_adopt()
    assert toy.page.read_text() == TOY and written(toy.open()) == written(tab)


def test_edits_of_different_cells_are_merged(toy):
    toy.edit_page("Some prose", "Better prose")
    toy.edit_notebook("(4)", "(9)")
    toy.make_adopt()
    assert toy.page.read_text() == TOY.replace("Some prose", "Better prose").replace("(4)", "(9)")
    assert toy.printed() == "3.0\n"


def test_edits_of_one_cell_are_both_kept_until_the_author_chooses(toy):
    toy.edit_page("(4)", "(9)")
    toy.edit_notebook("(4)", "(16)")
    for make in (toy.make_adopt, toy.make_adopt, toy.make_export):
        with pytest.raises(SystemExit, match="toy.md, line 15, holds two versions"):
            make()
    both = "<<<<<<< .md\nROOT = math.sqrt(9)\n=======\nROOT = math.sqrt(16)\n>>>>>>> notebook\n"
    toy.edit_page(both, "ROOT = math.sqrt(25)\n")
    toy.make_export()
    assert toy.printed() == "5.0\n"


def test_an_edit_saved_during_the_run_is_kept(toy, monkeypatch):
    monkeypatch.setattr(refresh, "execute", lambda *_: toy.edit_notebook("(4)", "(9)"))
    with pytest.raises(SystemExit, match="make adopt"):
        toy.run(refresh, "toy")
    assert "sqrt(9)" in toy.notebook.read_text()


def test_a_notebook_without_a_chapter_is_adopted_only_by_name(toy, capsys):
    new = toy.notebook.with_name("new.ipynb")
    cells = [new_markdown_cell("# New"), new_code_cell("print(1)")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), new)
    toy.make_adopt()
    assert "--adopt new" in capsys.readouterr().out and not new.with_suffix(".md").exists()
    toy.run(refresh, "--adopt", "new")
    toy.make_export()
    assert nbformat.read(new, 4).cells[1].outputs[0].text == "1\n"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\nx / 0\nx = 2", "raised ZeroDivisionError: division by zero\n    x / 0"),
        ("import os; os._exit(1)", "stopped the kernel."),
        ("import sys; print('Oh', file=sys.stderr)", "wrote to standard error:\nOh"),
    ],
)
def test_a_failing_cell_gives_one_short_message(toy, original, code, message):
    toy.edit_page("print(ROOT)", code)
    with pytest.raises(SystemExit) as stop:
        toy.make_export()
    assert str(stop.value).startswith(f"book/part/toy.md, line 18: cell 3 {message}\nMend")
    assert toy.notebook.read_text() == original.notebook.read_text()


def test_a_syntax_error_in_an_exported_cell_is_named_and_can_be_mended(toy, original):
    toy.edit_notebook("sqrt(4)", "sqrt(4")
    with pytest.raises(SystemExit, match=r"line 10: cell 2 is not valid .*\n    ROOT = math.sqrt"):
        toy.make_adopt()
    assert toy.module.read_text() == original.module.read_text()
    toy.edit_notebook("sqrt(4", "sqrt(9)")
    toy.make_adopt()
    assert toy.printed() == "3.0\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[hide-input]", "[hide-input", "toy.md cannot be read"),
        (":tags: [hide-input]", ":scrolled: true", "cell 3 has the option scrolled"),
        ("# A toy", "A toy", "needs a `# Title`"),
        ("exports: toy", "exports: __init__", "written by hand"),
        ("exports: toy", "", "needs both"),
        ("kernelspec:", "other:", "names no kernel"),
    ],
)
def test_a_malformed_chapter_is_explained(toy, old, new, message):
    toy.edit_page(old, new)
    toy.notebook.unlink()
    with pytest.raises(SystemExit, match=message):
        toy.make_export()


def test_a_damaged_notebook_is_left_alone(toy):
    toy.notebook.write_text("{ cut short")
    with pytest.raises(SystemExit, match="not a valid notebook"):
        toy.make_adopt()
    assert toy.notebook.read_text() == "{ cut short"


def test_check_finds_drift_and_strays(toy, original):
    toy.run(export, "--check")
    assert "book/part/toy.md" in toy.module.read_text() and "print" not in toy.module.read_text()
    toy.edit_page("(4)", "(9)")
    (toy.root / "mnrbm/stray.py").write_text(toy.module.read_text())
    with pytest.raises(SystemExit, match="stray.py comes from no chapter.*\n.*toy.py differs"):
        toy.run(export, "--check")
    assert toy.module.read_text() == original.module.read_text()
    toy.page.with_name("twin.md").write_text(TOY)
    with pytest.raises(SystemExit, match="Two chapters"):
        toy.run(export, "--check")


@pytest.mark.parametrize("way_out", ["carry it over", "delete", "force"])
def test_a_hand_edit_of_a_module_is_shown_and_kept(toy, way_out):
    replace(toy.module, "(4)", "(9)")
    for flags in ([], ["--check"]):
        with pytest.raises(SystemExit, match=r"(?s)edited by hand.*\+ROOT = math.sqrt\(9\)"):
            toy.run(export, *flags)
    assert "sqrt(9)" in toy.module.read_text()
    if way_out == "carry it over":
        toy.edit_page("(4)", "(9)")
    elif way_out == "delete":
        toy.module.unlink()
    toy.run(export, *["--force"] * (way_out == "force"))
    assert ("sqrt(9)" in toy.module.read_text()) == (way_out == "carry it over")
    toy.edit_page("ROOT =", "ROOT = 1 +")
    toy.run(export)
    assert "ROOT = 1 +" in toy.module.read_text()


def test_a_module_without_a_digest_gains_one_unless_it_differs(toy, original):
    bare = re.sub(r"# Digest.*\n", "", toy.module.read_text())
    toy.module.write_text(bare.replace("(4)", "(9)"))
    with pytest.raises(SystemExit, match="has no digest"):
        toy.run(export)
    toy.module.write_text(bare)
    toy.run(export)
    assert toy.module.read_text() == original.module.read_text() != bare


def test_our_own_imports_are_sorted_last_before_their_modules_exist(toy):
    toy.edit_page("import math", "import math\nimport numpy\nimport mnrbm.unwritten")
    toy.run(export, "--force")
    assert "import numpy\n\nimport mnrbm.unwritten\n" in toy.module.read_text()


def test_what_shares_a_line_with_an_import_is_kept(toy):
    toy.edit_page("import math", "A = 1; import math; B = 2\nimport os  # for its separator")
    toy.run(export, "--force")
    exec(text := toy.module.read_text(), names := {})
    assert (names["A"], names["B"]) == (1, 2) and "import os  # for its separator" in text


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def root():\n    return helper()", "uses a name that no exported cell defines.*`helper`"),
        ("ROOT = math.sqr(4)", "raised AttributeError.*\n    ROOT = math.sqr"),
        ("ROOT = 0", "cell 5 raised AssertionError"),
    ],
)
def test_a_module_that_would_not_work_is_not_written(toy, original, code, message):
    toy.edit_notebook("ROOT = math.sqrt(4)", code)
    toy.edit_notebook("print(ROOT)", "from mnrbm import toy\nhelper = print")
    with pytest.raises(SystemExit, match=message if "cell 5" in message else f"cell 2 {message}"):
        toy.make_adopt()
    assert toy.module.read_text() == original.module.read_text()


def test_a_name_that_the_package_needs_cannot_be_taken_away(toy, original):
    toy.module.with_name("user.py").write_text("from mnrbm.toy import ROOT\n")
    toy.edit_page("ROOT", "ZERO")
    with pytest.raises(SystemExit, match="toy.md would break mnrbm/user.py: ImportError"):
        toy.make_export()
    assert toy.module.read_text() == original.module.read_text()


def test_a_chapter_runs_on_its_new_module(toy):
    toy.edit_page("(4)", "(9)")
    toy.edit_page("print(ROOT)", "import mnrbm\nprint(mnrbm.toy.ROOT)")
    toy.make_export()
    assert toy.printed() == "3.0\n"


@pytest.mark.parametrize("was_run", [False, True], ids=["opened", "run"])
def test_a_chapter_whose_code_is_the_same_keeps_its_outputs(toy, original, capsys, was_run):
    for command in ["init"], ["add", "."]:
        subprocess.run(["git", *command], cwd=toy.root, check=was_run, capture_output=True)
    tab = toy.open()
    tab.metadata.language_info.version = "3.11.7"
    toy.save(tab) if was_run else nbformat.write(tab, toy.notebook)
    toy.make_adopt()
    assert toy.notebook.read_text() == original.notebook.read_text()
    toy.edit_page("Some prose", "Better prose")
    toy.make_export()
    assert "running" not in capsys.readouterr().out and toy.printed() == "2.0\n"
    assert "Better prose" in toy.notebook.read_text()
