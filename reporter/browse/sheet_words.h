/* The sheets of plain words: the events to choose from, the warnings, and the help. */
#pragma once

#include "reporter/browse/sheet.h"

/* The first entry is for all events. Each of the others is an event's name. */
void sheet_of_events(struct sheet *sheet, const struct snapshot *snapshot);
void sheet_of_warnings(struct sheet *sheet, const struct snapshot *snapshot);
void sheet_of_help(struct sheet *sheet);
