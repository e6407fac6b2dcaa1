# Every target installs what it needs into .venv. None overwrites an edit.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
OLDEST_TESTS := tests/core/test_rbm.py tests/core/test_columns.py tests/io/test_formats.py
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run test oldest check lint book lab export adopt benchmark requirements always

run: .venv/installed ## train a plain and a mixed-norm DBN, then render the book
	$(BIN)/python -m tools.demo
	@$(MAKE) --no-print-directory book

test: .venv/installed ## every check
	@$(MAKE) --no-print-directory -j 2 lint book
	$(ONE_THREAD) $(BIN)/pytest -q -rfEs -n 2 --dist loadscope --nbval --nbval-current-env book tests

oldest: .venv/installed ## the estimators and readers, on the lowest versions that we allow
	$(PIP) uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip install --quiet --python .venv/oldest --resolution lowest-direct --only-binary :all: \
		--editable ".[tables]" "pytest>=8" "hypothesis>=6.100"
	$(ONE_THREAD) .venv/oldest/bin/python -m pytest -q -rfE -m "not slow" -p no:cacheprovider $(OLDEST_TESTS)

check: lint ## the quick checks, for use between commits
	$(ONE_THREAD) $(BIN)/pytest -q -rfE -n 2 -m "not slow" tests/core tests/compat tests/io tests/book/test_imports.py

lint: .venv/installed ## the checks that run no code
	@sh tools/install_torch.sh
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m tools.export --check

book: .venv/installed ## render the stored notebooks; any warning is an error
	rm -rf _build
	$(BIN)/jupyter-book build . -W --keep-going -q > /dev/null
	@echo "The book is ready. Open file://$(CURDIR)/_build/html/index.html"

lab: .venv/installed ## open the notebooks
	$(BIN)/jupyter lab --allow-root --notebook-dir=. $(LAB_FLAGS) book/start/tour.ipynb

export: .venv/installed ## after editing a chapter's .md: write its module and its notebook
	$(BIN)/python -m tools.export
	$(BIN)/python -m tools.refresh

adopt: .venv/installed ## after editing a notebook: carry the edits into its .md, then export
	$(BIN)/python -m tools.refresh --adopt
	@$(MAKE) --no-print-directory export

benchmark: .venv/installed ## time training against its floor and its peers, on an idle machine
	@sh tools/install_torch.sh --required
	$(PIP) learnergy==2.0.2 rbms==0.5.0
	$(BIN)/python -m tools.benchmark
	$(BIN)/python -m tools.refresh performance

requirements: .venv/installed ## pin the environment again, after a change to pyproject.toml
	$(PIP) uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --no-header \
		--extra book --extra dask --extra numba --extra tables --group dev pyproject.toml -o requirements.txt

.venv/installed: .venv/pyvenv.cfg requirements.txt pyproject.toml
	$(PIP) -r requirements.txt
	$(PIP) --no-deps --no-build-isolation -e .
	touch $@

# Checked every time, but written only when the environment has to be made again.
.venv/pyvenv.cfg: always
	@PYTHON="$(PYTHON)" sh tools/make_venv.sh
