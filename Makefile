# bpy has wheels for Python 3.11 and 3.13 only, so those come first.
PYTHON ?= $(shell for name in python3.11 python3.13 python3; do $$name -c '' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
INSTALLED := .venv/.installed
DEMO_INSTALLED := .venv/.installed-demo

.PHONY: demo miniature speed test test-all lint imports types install snapshots reference catalogue docs schemas test-tasks

demo: $(DEMO_INSTALLED)
	$(BIN)/harness run --config demo.yaml
	@echo
	@echo 'Each video asks which of two cups hides a ball. Guessing scores 0.5 on average, and luck'
	@echo 'counts for much in so few videos. SmolVLM2-256M is a very small model: if its interval'
	@echo 'includes 0.5, this run does not show that it can follow the cups.'
	@echo 'tracker is a classical program that gets the same frames, and oracle knows the answers.'
	@echo 'To see each video and reply, run: $(BIN)/harness view'

miniature: $(INSTALLED)
	$(BIN)/python -m harness.training.miniature

speed: $(INSTALLED)
	$(BIN)/python benchmarks/speed.py

# With a process for each core, torch's own threads would only fight each other. xdist's own order would
# leave the slow files, which have few tests, to the end.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow

# Every CUDA path, on tiny models. DEVICE=cpu runs the same tests without a GPU. With CI=true, nothing is skipped.
.PHONY: test-gpu
test-gpu: DEVICE = cuda
test-gpu: $(INSTALLED)
	CI=true HARNESS_TEST_DEVICE=$(DEVICE) HF_HUB_OFFLINE=1 $(BIN)/pytest tests/gpu

# What a pull request that only adds or changes tasks can break.
test-tasks: $(INSTALLED)
	$(BIN)/pytest tests/test_snapshots.py tests/test_catalogue.py tests/test_package.py tests/cli/test_new.py

snapshots: reference
	$(BIN)/python -m tests.snapshot

# Writes docs/reference, which includes the catalogue of tasks.
reference catalogue: schemas
	$(BIN)/python -m tests.reference

# Builds the manual as a site. Open site/index.html, or run `.venv/bin/mkdocs serve`.
docs: $(INSTALLED)
	$(BIN)/mkdocs build --strict

schemas: $(INSTALLED)
	$(BIN)/python -m tests.task_schemas

lint: imports types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# Neither import-linter nor mypy follows setup.cfg's package_dir, so they read a tree of links laid out as installed.
AS_INSTALLED := tree=$$(mktemp -d) && trap 'rm -rf "$$tree"' EXIT && mkdir "$$tree/harness" && cd "$$tree" && \
	ln -s "$(CURDIR)"/harness/* $(foreach part,models renderers schemas tasks training,"$(CURDIR)/$(part)") harness

imports: $(INSTALLED)
	$(AS_INSTALLED) && "$(CURDIR)/$(BIN)/lint-imports" "$(CURDIR)/pyproject.toml" --no-cache

types: $(INSTALLED)
	$(AS_INSTALLED) && "$(CURDIR)/$(BIN)/mypy" --config-file "$(CURDIR)/pyproject.toml" --cache-dir "$(CURDIR)/.mypy_cache" -p harness

install: $(INSTALLED)

# One resolve for everything: bpy pins NumPy.
$(INSTALLED): setup.cfg
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_FLAGS) --editable '.[blender,training,api,games,decord,dev]'
	touch $@ $(DEMO_INSTALLED)

$(DEMO_INSTALLED): setup.cfg
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_FLAGS) --editable '.[blender,hf]'
	touch $@
