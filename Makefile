# make          build the tools into build/bin
# make demo     profile the example and show the report and the hot lines
# make test     run the unit and command-line tests
# The other targets are in make/, and docs/contributing.md lists them.

VERSION := 1.0.0
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra
SOURCE_WARNINGS := -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
ALL_CPPFLAGS = -I. -I$(BUILD)/generated -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPREC_VERSION='"$(VERSION)"' \
	$(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
ALL_LDFLAGS = -Wl,--as-needed $(LDFLAGS)
LIBRARIES = -lpfm -liberty -lm $(shell $(PKG_CONFIG) --libs libdw libelf zlib) $(LIBATOMIC)
# 32-bit CPUs such as the first Raspberry Pi's need a library for 64-bit atomic operations.
LIBATOMIC := $(if $(findstring 64,$(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))),,-latomic)

FOLDERS := base format symbols profile listing recorder reporter annotate
MAINS := $(wildcard recorder/prec.c recorder/pcount.c reporter/prep.c annotate/pannotate.c)
SOURCES := $(sort $(shell find $(wildcard $(FOLDERS)) -name '*.c' -not -path 'recorder/libprec/*' \
	-not -path 'recorder/data/preload/*' -not -path 'recorder/replay/helper/*'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
TOOLS := $(addprefix $(BUILD)/bin/,$(basename $(notdir $(MAINS))))
# Everything but the mains. Tools, tests and fuzz targets each link what they use of it.
INTERNAL := $(BUILD)/obj/internal.a

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(TOOLS)

include $(sort $(wildcard make/*.mk))

LINK = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(INTERNAL) $(LIBRARIES)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(SOURCE_WARNINGS) -MMD -MP -c -o $@ $<

$(INTERNAL): $(filter-out $(MAINS:%.c=$(BUILD)/obj/%.o),$(OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

$(foreach main,$(MAINS),$(eval $(BUILD)/bin/$(basename $(notdir $(main))): $(BUILD)/obj/$(main:.c=.o)))
$(TOOLS): $(INTERNAL)
	@mkdir -p $(@D)
	$(LINK)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
