# libprec, static and shared, and its header. It goes into other people's programs, so it takes neither a
# sanitizer from CFLAGS nor the libraries of the tools.

LIBPREC_CFLAGS ?= $(filter-out -fsanitize% -fno-sanitize% --coverage -flto%,$(CFLAGS))
LIBPREC_LDFLAGS ?= $(filter-out -fsanitize% --coverage,$(LDFLAGS))
LIBPREC_SONAME := libprec.so.1
LIBPREC_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard recorder/libprec/*.c))

.PHONY: libprec

all: libprec
libprec: $(addprefix $(BUILD)/,include/prec.h lib/libprec.a lib/$(LIBPREC_SONAME) lib/libprec.so)

# With no PLT, no call inside a region waits for the dynamic linker.
$(LIBPREC_OBJECTS): $(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -std=gnu11 -pthread $(WARNINGS) $(SOURCE_WARNINGS) $(LIBPREC_CFLAGS) -fPIC -fno-plt \
		-MMD -MP -c -o $@ $<

$(BUILD)/include/prec.h: recorder/libprec/prec.h
	install -D -m 644 $< $@

$(BUILD)/lib/libprec.a: $(LIBPREC_OBJECTS)
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) qcs $@ $^

# Never unloaded, since threads that end call back into it.
$(BUILD)/lib/$(LIBPREC_SONAME): $(LIBPREC_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared -pthread $(LIBPREC_CFLAGS) $(LIBPREC_LDFLAGS) -Wl,-soname,$(@F),-z,nodelete,-z,now,-z,defs \
		-o $@ $^ -Wl,--as-needed $(LIBATOMIC)

$(BUILD)/lib/libprec.so: $(BUILD)/lib/$(LIBPREC_SONAME)
	ln -sf $(<F) $@
