/* Reads what a precise sample says of the load or store that caused it. */
#pragma once

#include "recorder/perf/record.h"

struct raw_access memory_access_of(const struct sample_details *details);
