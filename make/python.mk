# make test-python [PYTHON_VERSIONS='system 3.14']: Python's frames, with each version that prec reads.

.PHONY: test-python

test-python:
	@scripts/install-packages build test python
	@$(MAKE) --no-print-directory -s -j$$(nproc) all $(TEST_TOOLS)
	PREC_BUILD=$(abspath $(BUILD)) tests/python/run $(PYTHON_VERSIONS)
