# What CI runs besides the tests: linters, strict builds and sanitizers.

ASAN_CFLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
TSAN_CFLAGS := -O1 -g -fsanitize=thread
# The command-line tests in which prec's own threads meet.
THREADED_TESTS := $(addprefix tests/cli/,prec.bats prec_live.bats prec_files.bats prec_names.bats ptrace.bats \
	prep_real.bats regions.bats wall.bats python.bats prep_browse.bats keeping_up.bats data.bats)
SUBMAKE = $(MAKE) --no-print-directory -s

.PHONY: lint strict test-asan-unit test-asan test-tsan

lint:
	@scripts/install-packages build test lint
	@$(SUBMAKE) -j$$(nproc) all
	scripts/lint

strict:
	@scripts/install-packages build lint
	$(SUBMAKE) -j$$(nproc) BUILD=$(BUILD)/gcc CC=gcc CFLAGS='-O2 -Werror' all
	$(SUBMAKE) -j$$(nproc) BUILD=$(BUILD)/clang CC=clang CFLAGS='-O0 -Werror' all

test-asan-unit:
	$(SUBMAKE) -j$$(nproc) BUILD=$(BUILD)/asan CFLAGS='$(ASAN_CFLAGS)' test-programs
	$(SUBMAKE) BUILD=$(BUILD)/asan CFLAGS='$(ASAN_CFLAGS)' test-unit

test-asan: test-asan-unit
	scripts/sanitized $(SUBMAKE) BUILD=$(BUILD)/asan CFLAGS='$(ASAN_CFLAGS)' test-cli

test-tsan:
	$(SUBMAKE) -j$$(nproc) BUILD=$(BUILD)/tsan CFLAGS='$(TSAN_CFLAGS)' test-programs
	scripts/sanitized $(SUBMAKE) -k BUILD=$(BUILD)/tsan CFLAGS='$(TSAN_CFLAGS)' CLI_TESTS='$(THREADED_TESTS)' \
		test-unit test-cli
