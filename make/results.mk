# What is done with results/: regression checks, the report, and the figures of the docs.
.PHONY: check-regression baseline report figures resources check-resources
SUITE ?= ladder
FORMAT ?= table

check-regression: build setup ## run SUITE and compare it with this card's baseline
	.venv/bin/rungs check-regression --suite $(SUITE) --format $(FORMAT) -- $(ARGS)

baseline: build setup ## replace this card's baseline for SUITE with the middle of three runs
	.venv/bin/rungs baseline --suite $(SUITE)

report: setup ## write report.html from the published results
	.venv/bin/rungs report results/h100

figures: setup ## rewrite the figures in the README and the docs from the published results
	.venv/bin/rungs report results/h100 --docs .

resources: build setup ## record each kernel's registers, stack and instructions
	.venv/bin/rungs resources $(BUILD) --output results/resources.csv

check-resources: build setup ## fail if a kernel gained stack or spills, or lost its tensor cores
	.venv/bin/rungs resources $(BUILD) --check results/resources.csv
