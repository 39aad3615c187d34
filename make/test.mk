# The unit tests (cmocka) and the command-line tests (bats).

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/unit/support/*.c))
TEST_TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c))
CLI_TESTS ?= tests/cli
UNIT_TIMEOUT_SECONDS ?= 300
# In the background or under nohup some signals start ignored, and the tests that send them would wait in vain.
BATS = PREC_BUILD=$(abspath $(BUILD)) env --default-signal scripts/bats --print-output-on-failure --timing

.PHONY: test test-programs test-unit test-cli

test:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$$(nproc) test-programs
	@$(MAKE) --no-print-directory -j1 test-unit test-cli

test-programs: all $(UNIT_TESTS) $(TEST_TOOLS)

test-unit: $(UNIT_TESTS)
	@failed=0; for test in $^; do timeout --verbose $(UNIT_TIMEOUT_SECONDS) $$test || failed=1; done; exit $$failed

test-cli: all $(TEST_TOOLS)
	$(BATS) $(CLI_TESTS)

$(BUILD)/obj/tests/%.o: SOURCE_WARNINGS := -Wno-missing-field-initializers

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK) -lcmocka

$(BUILD)/tools/%: $(BUILD)/obj/tests/tools/%.o $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK)

$(BUILD)/tools/synthesize: $(BUILD)/obj/tests/unit/support/script.o
$(BUILD)/tests/pipeline_test: ALL_LDFLAGS += -Wl,--wrap=writer_add_sample
