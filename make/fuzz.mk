# make fuzz [FUZZ_SECONDS=60] [FUZZ_TARGETS='ring archive']: libFuzzer under ASan and UBSan. Each target's
# corpus grows in build/fuzz/corpus/, and what it finds is left in build/fuzz/findings/.

FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all

.PHONY: fuzz test-fuzz-seeds fuzz-programs fuzz-run

fuzz:
	@scripts/install-packages build fuzz
	@$(MAKE) --no-print-directory -k -j$$(nproc) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' fuzz-run

test-fuzz-seeds:
	@$(SUBMAKE) fuzz FUZZ_SECONDS=0

fuzz-programs: $(FUZZ_TARGETS:%=$(BUILD)/fuzzers/%)
fuzz-run: $(FUZZ_TARGETS:%=fuzz-run-%)

fuzz-run-%: $(BUILD)/fuzzers/%
	@scripts/fuzz $(BUILD) $* $(FUZZ_SECONDS)

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%_fuzz.o $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer

$(BUILD)/fuzzers/profile_spec: $(BUILD)/obj/tests/unit/support/script.o
