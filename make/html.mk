# The scripts and styles of the HTML page and the flame graph: embedded by the build, which needs no node;
# linted by `make lint-web`, and tried in a browser by `make test-browser`.

WEB := $(BUILD)/generated
WEB_TOOLS := tests/browser/node_modules/.package-lock.json
PRETTIER_MODE ?= --check
# The modules become one script, which starts with the last.
PAGE_SCRIPTS := $(filter-out %/main.js,$(sort $(wildcard reporter/html/script/*.js))) reporter/html/script/main.js

$(WEB)/svg_style.inc: reporter/export/svg.css
$(WEB)/svg_script.inc: reporter/export/svg.js
$(WEB)/page_body.inc: reporter/html/page.html
$(WEB)/page_style.inc: $(sort $(wildcard reporter/html/style/*.css))
$(WEB)/page_script.inc: $(PAGE_SCRIPTS)

# For base64.
LIBRARIES += -lresolv

SVG_PARTS := $(WEB)/svg_style.inc $(WEB)/svg_script.inc
PAGE_PARTS := $(WEB)/page_body.inc $(WEB)/page_style.inc $(WEB)/page_script.inc

# Each is the initializer of a C string.
$(SVG_PARTS) $(PAGE_PARTS):
	@mkdir -p $(@D)
	{ sed -e '/^import /d' -e 's/^export //' $^ | od -An -v -to1 | sed "s/ \([0-7]*\)/'\\\\\1',/g"; echo 0; } >$@

$(BUILD)/obj/reporter/export/svg.o: $(SVG_PARTS)
$(BUILD)/obj/reporter/html/page.o: $(PAGE_PARTS)

.PHONY: lint-web test-browser web-tools

web-tools:
	@scripts/install-packages browser
	@command -v npm >/dev/null || scripts/install-packages npm
	@$(MAKE) -s $(WEB_TOOLS)

$(WEB_TOOLS): tests/browser/package-lock.json
	cd tests/browser && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

lint-web: web-tools
	tests/browser/node_modules/.bin/prettier $(PRETTIER_MODE) --print-width 110 --tab-width 4 \
		'reporter/**/*.{js,ts,css}' 'tests/browser/*.js'
	tests/browser/node_modules/.bin/eslint --config tests/browser/eslint.config.js reporter tests/browser
	tests/browser/node_modules/.bin/tsc --project reporter/tsconfig.json

test-browser: web-tools
	@scripts/install-packages build
	@$(MAKE) -s -j$$(nproc) all $(BUILD)/tools/synthesize
	PREC_BUILD=$(abspath $(BUILD)) node --test tests/browser/*.test.js
	PREC_BUILD=$(abspath $(BUILD)) PAGE_BROWSER=firefox node --test --test-concurrency=1 tests/browser/page*.test.js
