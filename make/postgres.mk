# make test-postgres: prec --wall on a PostgreSQL server that the test starts, under pgbench.

.PHONY: test-postgres

test-postgres:
	@scripts/install-packages build test postgres
	@$(MAKE) --no-print-directory -s -j$$(nproc) all $(TEST_TOOLS)
	$(BATS) tests/postgres
