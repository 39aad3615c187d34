/* The options and operands from which prep and pannotate fill a request. */
#pragma once

#include "base/options.h"
#include "profile/model/request.h"

/* The rows that fill a struct profile_request. --search-dirs and --base-dirs have no letters: a tool that
 * wants letters for them lists rows of its own first. */
extern const struct option_row profile_request_options[];

/* The paragraph of --help on recordings and specs. */
#define PROFILE_OPERANDS_HELP                                                                                \
    "A RECORDING is a .prec file or an archive; several are merged. The default is\n"                        \
    "prec_data/current.prec. A SPEC selects samples, and takes a comma-separated list:\n"                    \
    "  NAME           code in that executable or library   session:NAME   previous, or prec --name\n"        \
    "  image:GLOB     an application with its libraries    comm:GLOB      thread or process name\n"          \
    "  lib-image:GLOB code in that file                    cgroup:GLOB    a container or service\n"          \
    "  image-exclude:GLOB, event:NAME, tgid:N, tid:N, cpu:N, run:N, state:NAME (after prec --wall)\n"        \
    "  data:NAME      what touched that variable, file or FILE:LINE of allocation (after prec --data)\n"     \
    "  time:FROM..TO  10s from the start, -5m from the end, 03:12 or 2025-01-31T03:12 by the clock\n"

/* Checks the specs without opening a recording, so that a mistake in them can be reported as a usage error.
 */
MUST_CHECK struct error *profile_request_check(const struct profile_request *request);

/* Whether the operand names recordings, as a file, session: or archive: does, and does not select from them.
 */
bool profile_operand_is_recording(const char *operand);
