# make bench [BENCH_PARTS='sizes reports'] [BENCH_ROUNDS=1]: prec beside perf. docs/performance.md has the method.

.PHONY: bench

bench:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -s -j$$(nproc) all $(BUILD)/tools/generate
	@PATH=$(abspath $(BUILD))/bin:$(abspath $(BUILD))/tools:$$PATH python3 -B tests/bench/side_by_side.py $(BENCH_PARTS)
