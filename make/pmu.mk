# prec and pcount linked with the made-up kernel of tests/pmu, for tests/cli/scripted_pmu.bats.

SCRIPTED_TOOLS := $(BUILD)/tools/scripted_prec $(BUILD)/tools/scripted_pcount
SCRIPTED_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/pmu/*.c))
SCRIPTED_CALLS := syscall ioctl read close mmap64 poll ppoll uname host_read_text

test-programs test-cli: $(SCRIPTED_TOOLS)

$(SCRIPTED_TOOLS): $(BUILD)/tools/scripted_%: $(BUILD)/obj/recorder/%.o $(SCRIPTED_OBJECTS) $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK) $(SCRIPTED_CALLS:%=-Wl,--wrap=%)
