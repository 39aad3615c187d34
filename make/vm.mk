# make test-vm: the tools, cross-built, on an emulated ARM board whose PMU the kernel really drives; and a
# build for 32-bit ARM. Downloads are kept in ${XDG_CACHE_HOME:-~/.cache}/prec.

.PHONY: test-vm vm-arm64 vm-armhf

# $(call cross_make,DEBIAN ARCHITECTURE,TRIPLET,CFLAGS): a make whose targets are still to be named.
cross_make = sysroot=$$(tests/vm/fetch $(1)) && \
	PKG_CONFIG_SYSROOT_DIR=$$sysroot PKG_CONFIG_LIBDIR=$$sysroot/usr/lib/$(2)/pkgconfig:$$sysroot/usr/share/pkgconfig \
	$(MAKE) -s BUILD=$(BUILD)/$(1) CC="$(2)-gcc --sysroot=$$sysroot" AR=$(2)-ar CFLAGS='$(3) -Werror' \
	LDFLAGS="-L$$sysroot/usr/lib/$(2)"

test-vm:
	@scripts/install-packages build vm
	@$(MAKE) -s -j$$(nproc) all vm-arm64 vm-armhf
	PREC_BUILD=$(abspath $(BUILD)) bats --print-output-on-failure --timing tests/vm

vm-arm64:
	+@$(call cross_make,arm64,aarch64-linux-gnu,-O2) all $(BUILD)/arm64/tools/replay

# For the first Raspberry Pi's CPU, which has no 64-bit atomic instructions.
vm-armhf:
	+@$(call cross_make,armhf,arm-linux-gnueabihf,-O2 -march=armv6+fp -marm) all
