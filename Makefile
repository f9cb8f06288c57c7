# Every target sets up what it needs from a bare python3.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# Packages are installed uncompiled, so without a cache each test process would compile them anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs benchmarks paper

demo: $(VENV)/.with-package
	$(BIN)/crowdstan demo --out out/demo --force

test: $(VENV)/.with-test
	$(BIN)/crowdstan setup
	$(BIN)/pytest -n 2 --dist loadfile $(PYTEST_ARGS)

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The pages are run afresh each time, since their output depends on the package too.
docs: $(VENV)/.with-docs
	rm -rf out/docs docs/site/generated
	PATH="$(abspath $(BIN)):$$PATH" sphinx-build --fail-on-warning --quiet --jobs 2 --conf-dir docs/site --doctree-dir out/docs/doctrees . out/docs/site
	@echo "Open out/docs/site/index.html"

benchmarks: $(VENV)/.with-benchmarks
	for name in headline accuracy known_labels truth_prior ablation honesty pooled_priors libraries sweep decisions estimates gold evidence graded methods nuts_speed latent_class sampling waiting reading scale dask_scale planning prices cascade ranking serving; do $(BIN)/python benchmarks/$$name.py || exit; done

paper: $(VENV)/.with-examples
	$(BIN)/python examples/paper/reproduce.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable ".$(if $(filter package,$*),,[$*])"
	touch $@
