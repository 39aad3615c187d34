# The library that prec --data preloads. Like libprec it goes into other people's programs, and is built alike.

HEAP_LIBRARY := libexec/prec/heap.so
HEAP_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard recorder/data/preload/*.c))
INSTALLED_EXTRA += $(HEAP_LIBRARY)

all: $(BUILD)/$(HEAP_LIBRARY)

# The compiler may not turn calls into others, such as malloc and memset into calloc. A fortified longjmp would
# end a program that allocates on a coroutine's stack.
$(HEAP_OBJECTS): $(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -std=gnu11 $(WARNINGS) $(SOURCE_WARNINGS) $(LIBPREC_CFLAGS) -fPIC -fno-plt -fno-builtin \
		-fvisibility=hidden -fasynchronous-unwind-tables -U_FORTIFY_SOURCE -MMD -MP -c -o $@ $<

$(BUILD)/$(HEAP_LIBRARY): $(HEAP_OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared -static-libgcc $(LIBPREC_CFLAGS) $(LIBPREC_LDFLAGS) -Wl,-z,now,-z,defs,--exclude-libs,ALL \
		$(if $(filter x86_64% aarch64%,$(shell $(CC) -dumpmachine)),$(HEAP_WRAPS)) -o $@ $^ \
		-Wl,--as-needed -ldl $(LIBATOMIC)

HEAP_WRAPS := -Wl,--wrap=abort,--wrap=_Unwind_Find_FDE
