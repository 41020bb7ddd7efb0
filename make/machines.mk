# Other machines: a remote GPU, and GitHub Actions.
.PHONY: sync lint-workflows

sync: setup ## copy the tree to REMOTE_HOST; see docs/machines.md
	@.venv/bin/rungs sync

lint-workflows: ## check the GitHub Actions workflow with actionlint
	actionlint -config-file .github/actionlint.yaml .github/workflows/*.yml
