/* prep's options and --help. */
#pragma once

#include "base/options.h"
#include "reporter/settings.h"

/* Stores each option as it comes. Whether they go together is for settings_parse. */
MUST_CHECK struct error *options_read(struct settings *settings, int argc, char **argv,
                                      struct operands *operands);
