# The constants by which `auto` ranks its plans. See docs/core.md.
.PHONY: fit
CARD ?= h100
MULTIPROCESSORS ?= 132
PLANNERS := tools/fit/estimates.cpp $(wildcard kernels/matmul/*/planner.cpp kernels/matmul/*/estimate.cpp)

fit: setup ## refit auto's constants to results/CARD/plans/, which scripts/publish plans writes
	@mkdir -p $(BUILD)
	$(CXX) -std=c++20 -O1 -shared -fPIC -Ikernels -Ikernels/include $(PLANNERS) -o $(BUILD)/estimates.so
	.venv/bin/python tools/fit/fit.py $(BUILD)/estimates.so results/$(CARD)/plans/* \
	  --multiprocessors=$(MULTIPROCESSORS) $(ARGS)
