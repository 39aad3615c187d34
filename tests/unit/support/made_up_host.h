/* A host whose /proc is a temporary folder that the test fills. */
#pragma once

#include "recorder/host/host.h"

#include <stdint.h>

/* cmocka's set-up and tear-down. The state is a struct host. */
int made_up_host_new(void **state);
int made_up_host_free(void **state);

/* Writes a file of the host's, and makes its folders. */
PRINTF_LIKE(3) void made_up_file(const struct host *host, const char *text, const char *path_format, ...);

/* Adds a sleeping process with one thread. maps is the text of its maps file. */
void made_up_process(const struct host *host, uint32_t pid, const char *name, const char *maps);
void made_up_thread(const struct host *host, uint32_t pid, uint32_t tid, const char *name);
void made_up_exit(const struct host *host, uint32_t pid);
