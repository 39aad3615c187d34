/* Reads the rules of ordinary compiled functions straight from .eh_frame: those that say only where the frame
 * ends and at which offsets registers are saved. They are nearly all rules.
 *
 * libdw gives the same answers, but takes several times as long and serves one thread at a time. This keeps
 * no state, and leaves to libdw whatever is not plain. */
#pragma once

#include "recorder/unwind/rule.h"
#include "symbols/frame_entries.h"

/* Gives what rule_read would for a link-time address, which is RULE_NONE where no entry covers it. False if
 * libdw has to be asked. */
bool plain_rule_read(const struct frame_section *section, const struct frame_search_table *table,
                     uint64_t address, struct rule *rule);
