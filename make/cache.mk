# The cache of names. Its entries are for the code that made them, which a checksum of that code identifies:
# a version number would not change with every fix.

NAMING_SOURCES := $(sort $(shell find base symbols -name '*.[ch]'))

$(BUILD)/generated/naming_checksum.inc: $(NAMING_SOURCES)
	@mkdir -p $(@D)
	cat $(NAMING_SOURCES) | sha256sum | sed 's/^\(.\{32\}\).*/"\1"/' >$@

$(BUILD)/obj/symbols/cache/cache.o: $(BUILD)/generated/naming_checksum.inc

# No test touches the user's own cache.
test: export PREC_CACHE_DIR = $(abspath $(BUILD))/cache
test-%: export PREC_CACHE_DIR = $(abspath $(BUILD))/cache
