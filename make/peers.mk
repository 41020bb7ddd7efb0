# PyTorch and Triton beside the rungs.
.PHONY: python-peers test-peers

python-peers: build .venv/extra-peers ## check and time PyTorch and Triton [ARGS=...]
	.venv/bin/rungs peers $(ARGS)

test-peers: build .venv/extra-test-and-peers ## test them; make test skips these without PyTorch
	.venv/bin/python -m pytest tools/tests/test_peers.py
