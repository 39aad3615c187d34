/* Downloads debug files from the servers in DEBUGINFOD_URLS. libdebuginfod brings curl and TLS with it,
 * so it is loaded only when there is something to ask for. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/problems.h"

/* The debug file with this build-id, verified; NULL if no server is named or none has it. name is the
 * image's, for messages. From one thread at a time. */
struct elf_file *debuginfod_fetch(const struct identity *identity, const char *name,
                                  struct problems *problems);
