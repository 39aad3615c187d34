# make test-debian [RELEASE=trixie]: the README's two commands, in a new Debian of that release.
# make test-old-headers: compiles everything against the oldest C library and kernel headers that we support.

RELEASE ?= trixie

.PHONY: test-debian test-old-headers objects

test-debian:
	@scripts/install-packages distributions
	tests/distributions/debian $(RELEASE)

test-old-headers:
	@scripts/install-packages build
	@if ! command -v micromamba >/dev/null || [ "$$(uname -m)" != x86_64 ]; then \
		echo 'skipped: the old headers come through micromamba, for x86-64'; \
	else \
		flags=$$(tests/distributions/old-headers) && \
		$(SUBMAKE) -j$$(nproc) BUILD=$(BUILD)/old-headers CPPFLAGS="$$flags" CFLAGS='-O0 -Werror' objects; \
	fi

objects: $(OBJECTS) $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard recorder/libprec/*.c))
