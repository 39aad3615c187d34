/* Makes rules from a Go program's table of functions, which gives the frame size at each instruction. */
#pragma once

#include "recorder/unwind/rule.h"
#include "symbols/go/table.h"

/* RULE_NONE if the link-time address is not in Go code. table may be NULL. */
struct rule go_rule(const struct go_table *table, uint64_t address);
