# The replay helper of --simulate=fast. It is a program of its own, so that prec neither needs nor loads Zydis. It is
# built for x86-64 where Zydis 4 is installed, and without sanitizers, whose memory would lie at the program's
# addresses.

REPLAY_PROBE := '\043include <Zydis/Zydis.h>\n\043ifdef __x86_64__\nversion ZYDIS_VERSION\n\043endif\n'
HAS_REPLAY := $(shell printf $(REPLAY_PROBE) | $(CC) $(CPPFLAGS) $(CFLAGS) -E -P -xc - 2>/dev/null | \
	grep -o '^version.*0x0004')

ifneq ($(HAS_REPLAY),)
REPLAY_CFLAGS = $(filter-out -fsanitize% -fno-sanitize% --coverage,$(ALL_CFLAGS)) -O2 -fPIE
REPLAY_SOURCES := $(wildcard recorder/replay/*.c recorder/replay/helper/*.c) base/id_map.c base/memory.c base/system.c
MACHINE_OBJECTS := $(patsubst %,$(BUILD)/obj/recorder/replay/helper/%.o,arena emitter instruction machine system_calls translator)
INSTALLED_EXTRA += libexec/prec/replay

all: $(BUILD)/libexec/prec/replay

$(BUILD)/obj/replay/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(REPLAY_CFLAGS) $(SOURCE_WARNINGS) -MMD -MP -c -o $@ $<

$(BUILD)/libexec/prec/replay: $(REPLAY_SOURCES:%.c=$(BUILD)/obj/replay/%.o)
	@mkdir -p $(@D)
	$(CC) $(REPLAY_CFLAGS) -pie $(filter-out -fsanitize% --coverage,$(ALL_LDFLAGS)) -o $@ $^ -lZydis

TRANSLATOR_USERS := $(BUILD)/tests/translator_test $(BUILD)/fuzzers/translator
$(TRANSLATOR_USERS): $(MACHINE_OBJECTS)
$(TRANSLATOR_USERS): LIBRARIES += -lZydis
$(BUILD)/obj/tests/unit/translator_test.o $(BUILD)/obj/tests/fuzz/translator_fuzz.o: ALL_CPPFLAGS += -DHAS_REPLAY

$(BUILD)/tests/borrowed_files_test: $(BUILD)/obj/recorder/replay/helper/borrowed_files.o
$(BUILD)/obj/tests/unit/borrowed_files_test.o: ALL_CPPFLAGS += -DHAS_REPLAY
endif
