# make install [PREFIX=/usr/local] [DESTDIR=], make uninstall, and make deb.

PREFIX ?= /usr/local
TO := $(DESTDIR)$(PREFIX)

# Under TO.
INSTALLED_TOOLS := $(addprefix bin/,$(notdir $(TOOLS)))
INSTALLED_PAGES := $(foreach page,$(notdir $(wildcard man/*.[13])),share/man/man$(subst .,,$(suffix $(page)))/$(page))
INSTALLED_COMPLETIONS := $(addprefix share/bash-completion/completions/,$(notdir $(TOOLS)))
INSTALLED_DOCS := $(addprefix share/doc/prec/,README.md LICENSE $(wildcard docs/*))
INSTALLED_LIBPREC := include/prec.h lib/libprec.a lib/libprec.so.1 lib/libprec.so lib/pkgconfig/prec.pc
# Other parts of the build add to INSTALLED_EXTRA the programs and libraries that prec runs, by their paths
# under both BUILD and TO.
INSTALLED = $(INSTALLED_EXTRA) $(INSTALLED_TOOLS) $(INSTALLED_PAGES) $(INSTALLED_COMPLETIONS) $(INSTALLED_DOCS) $(INSTALLED_LIBPREC)

.PHONY: install uninstall deb

install: all
	install -D -m 755 -t '$(TO)/bin' $(TOOLS)
	for name in $(INSTALLED_EXTRA); do install -D -m 755 '$(BUILD)'/$$name '$(TO)'/$$name || exit; done
	install -D -m 644 -t '$(TO)/share/man/man1' man/*.1
	install -D -m 644 -t '$(TO)/share/man/man3' man/*.3
	for name in $(INSTALLED_COMPLETIONS); do install -D -m 644 packaging/completion.bash '$(TO)'/$$name || exit; done
	install -D -m 644 -t '$(TO)/share/doc/prec' README.md LICENSE
	install -D -m 644 -t '$(TO)/share/doc/prec/docs' docs/*
	install -D -m 644 -t '$(TO)/include' $(BUILD)/include/prec.h
	install -D -m 644 -t '$(TO)/lib' $(BUILD)/lib/libprec.a $(BUILD)/lib/libprec.so.1
	ln -sf libprec.so.1 '$(TO)/lib/libprec.so'
	sed 's|@PREFIX@|$(abspath $(PREFIX))|; s|@VERSION@|$(VERSION)|' recorder/libprec/prec.pc.in | \
		install -D -m 644 /dev/stdin '$(TO)/lib/pkgconfig/prec.pc'
	@# The loader finds /usr/local/lib only through its cache.
	@if [ '$(TO)' = /usr/local ] && [ "$$(id -u)" = 0 ]; then PATH=$$PATH:/sbin ldconfig; fi

uninstall:
	rm -f $(foreach name,$(INSTALLED),'$(TO)/$(name)')
	for name in share/doc/prec libexec/prec; do \
		if [ -d '$(TO)'/$$name ]; then find '$(TO)'/$$name -type d -empty -delete; fi; done

deb:
	@scripts/install-packages build deb
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory -j$$(nproc) install PREFIX=/usr DESTDIR=$(abspath $(BUILD))/deb/debian/prec
	packaging/build-deb $(BUILD)/deb $(VERSION) $(or $(DEB_DIR),.)
