# make test-languages: names and stacks for Go, Java, Node, OCaml, assembly and BOLT, with the real toolchains.
# Where micromamba is installed, the oldest and the newest Go come from conda-forge into build/languages/.

GO_RELEASES ?= 1.18 newest

.PHONY: test-languages

test-languages:
	@scripts/install-packages build test languages
	@$(MAKE) --no-print-directory -j$$(nproc) all $(BUILD)/tools/perf_probe
	@tests/languages/fetch-go $(BUILD)/languages $(GO_RELEASES)
	$(BATS) tests/languages
