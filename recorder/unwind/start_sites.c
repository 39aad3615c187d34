#include "recorder/unwind/start_sites.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>

#define MOST_FRAMES 128
/* A stack's outermost frames are the entry point and at most two functions of the C library. */
#define OUTER_FRAMES 3

static void *learn_from_own_stack(void *argument)
{
    struct start_sites *sites = argument;
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    if (count < OUTER_FRAMES || count == MOST_FRAMES)
        return NULL;
    for (int i = count - OUTER_FRAMES; i < count - 1; i++) {
        struct start_site *site = &sites->sites[sites->count];
        Dl_info info;
        struct link_map *object;
        /* The main program's name is empty here, which leaves out prec's own frames. */
        if (dladdr1(frames[i], &info, (void **)&object, RTLD_DL_LINKMAP) &&
            stat(object->l_name, &site->file) == 0) {
            site->address = (uintptr_t)frames[i] - object->l_addr;
            sites->count++;
        }
    }
    return NULL;
}

void start_sites_learn(struct start_sites *sites)
{
    sites->count = 0;
    learn_from_own_stack(sites);

    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_t thread;
    if (pthread_create(&thread, NULL, learn_from_own_stack, sites) == 0)
        pthread_join(thread, NULL);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

bool start_sites_hold(const struct start_sites *sites, const struct unwind_tables *tables, uint64_t offset)
{
    uint64_t address;
    if (!tables || !tables_address(tables, offset, &address))
        return false;
    /* backtrace comes from libunwind, whose older releases give each return address less 1. */
    for (size_t i = 0; i < sites->count; i++)
        if (address - sites->sites[i].address <= 1 && tables_are_of_file(tables, &sites->sites[i].file))
            return true;
    return false;
}
