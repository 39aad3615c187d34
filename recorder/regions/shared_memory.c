#include "recorder/regions/shared_memory.h"

#include <errno.h>
#include <stdint.h>
#include <sys/shm.h>

struct error *shared_memory_new(size_t size, int *id, void **memory)
{
    *memory = NULL;
    *id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
    if (*id < 0)
        return error_system(errno, "shmget");
    void *attached = shmat(*id, NULL, 0);
    const int errnum = errno;
    /* Linux lets others attach a removed segment for as long as it has a user. */
    shmctl(*id, IPC_RMID, NULL);
    if ((intptr_t)attached == -1)
        return error_system(errnum, "shmat");
    *memory = attached;
    return NULL;
}
