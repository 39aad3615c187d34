/* Memory that the command's processes can attach by an id from their environment. */
#pragma once

#include "base/error.h"

/* The memory is zeroed, and goes with its last user, however that ends. Detach it with shmdt. */
MUST_CHECK struct error *shared_memory_new(size_t size, int *id, void **memory);
