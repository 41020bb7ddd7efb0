# The `rungs` command: its set-up, tests and linters.
.PHONY: setup test-python lint-python
COMMA := ,

setup: .venv/bin/rungs ## leave the rungs command in .venv/bin

.venv/bin/rungs: pyproject.toml
	scripts/setup-python
	@touch $@

.venv/extra-%: pyproject.toml
	scripts/setup-python $(subst -and-,$(COMMA),$*)
	@touch $@

# The browser tests need Chromium, and skip visibly without it.
test-python: .venv/extra-test$(if $(shell command -v chromium),-and-browser) ## test the rungs command
	.venv/bin/python -m pytest

lint-python: .venv/extra-lint ## check the Python code's format, lint and types
	.venv/bin/python -m ruff format --check
	.venv/bin/python -m ruff check
	.venv/bin/python -m mypy
