PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: serve test lint benchmark benchmark-files benchmark-load quality compare

serve: .venv/.runtime
	$(BIN)/zorse serve $(ARGS)

# The tests' networks are too small to gain from threads, so two processes take one each.
# They keep freed memory, as Zorse's own workers do.
test: .venv/.dev
	@$(BIN)/python -m compileall -q app models worker
	OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=1073741824 \
		$(BIN)/pytest -n 2 --dist loadgroup $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.peers
	$(BIN)/python -m benchmarks.speed $(ARGS)

benchmark-files: .venv/.dev
	$(BIN)/python -m benchmarks.files $(ARGS)

benchmark-load: .venv/.dev
	$(BIN)/python -m benchmarks.load $(ARGS)

quality: .venv/.dev
	$(BIN)/python -m benchmarks.quality $(ARGS)

compare: .venv/.dev
	$(BIN)/python -m benchmarks.methods $(ARGS)

.venv/.runtime: pyproject.toml constraints.txt
	@command -v $(PYTHON) >/dev/null || { echo "Zorse needs $(PYTHON): install it, or name it with PYTHON=/its/path"; exit 1; }
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.dev: .venv/.runtime
	$(INSTALL) '.[dev]'
	touch $@

.venv/.peers: .venv/.dev
	$(INSTALL) '.[benchmark]'
	touch $@
