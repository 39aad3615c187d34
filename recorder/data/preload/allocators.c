/* The library that prec --data preloads. Each function calls the one that the program would have had without
 * it, returns what that returns, and logs the block. */
#include "recorder/data/preload/log.h"
#include "recorder/data/preload/sites.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

static struct {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    void *(*valloc)(size_t size);
    void (*free)(void *block);
} next;

/* Whatever the allocator, the clock or a signal handler allocates during a call is passed on and not logged.
 */
static __thread __attribute__((tls_model("initial-exec"))) bool is_in_call;

/* It runs before there is a second thread, since creating one allocates. Before glibc 2.34 dlsym itself
 * allocates, and does without if that fails. */
static __attribute__((noinline)) bool find_next(void)
{
    static bool is_finding;
    if (is_finding)
        return false;
    is_finding = true;
    const int errnum = errno;
    *(void **)&next.malloc = dlsym(RTLD_NEXT, "malloc");
    *(void **)&next.calloc = dlsym(RTLD_NEXT, "calloc");
    *(void **)&next.realloc = dlsym(RTLD_NEXT, "realloc");
    *(void **)&next.memalign = dlsym(RTLD_NEXT, "memalign");
    *(void **)&next.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
    *(void **)&next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    *(void **)&next.valloc = dlsym(RTLD_NEXT, "valloc");
    *(void **)&next.free = dlsym(RTLD_NEXT, "free");
    errno = errnum;
    return true;
}

static bool has_next(void)
{
    return next.free || find_next();
}

struct call {
    bool is_logged;
    uint64_t time; /* from before the call, since the allocator may touch the block */
};

static struct call begin_call(void)
{
    if (is_in_call)
        return (struct call){0};
    is_in_call = true;
    const bool is_logged = log_is_open();
    const struct call call = {is_logged, is_logged ? log_time() : 0};
    is_in_call = is_logged;
    return call;
}

/* It is inlined, so that the builtins are those of the exported function. */
static inline __attribute__((always_inline)) void *end_call(struct call call, void *block, size_t size)
{
    if (call.is_logged && block)
        log_event(HEAP_ALLOCATED, call.time, (uintptr_t)block, size,
                  site_find((uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa()));
    if (call.is_logged)
        is_in_call = false;
    return block;
}

/* This comes before the allocator can give the address to another thread. */
static void log_release(struct call call, const void *block)
{
    if (call.is_logged && block)
        log_event(HEAP_FREED, call.time, (uintptr_t)block, 0, 0);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
EXPORTED void *malloc(size_t size)
{
    if (!has_next())
        return NULL;
    const struct call call = begin_call();
    return end_call(call, next.malloc(size), size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    if (!has_next())
        return NULL;
    const struct call call = begin_call();
    return end_call(call, next.calloc(count, size), count * size);
}

EXPORTED void *realloc(void *block, size_t size)
{
    if (!has_next())
        return NULL;
    const struct call call = begin_call();
    log_release(call, block);
    return end_call(call, next.realloc(block, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    if (!has_next())
        return NULL;
    const struct call call = begin_call();
    return end_call(call, next.memalign(alignment, size), size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    if (!has_next())
        return NULL;
    const struct call call = begin_call();
    return end_call(call, next.aligned_alloc(alignment, size), size);
}

EXPORTED void *valloc(size_t size)
{
    if (!has_next())
        return NULL;
    const struct call call = begin_call();
    return end_call(call, next.valloc(size), size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (!has_next())
        return ENOMEM;
    const struct call call = begin_call();
    const int errnum = next.posix_memalign(block, alignment, size);
    end_call(call, errnum ? NULL : *block, size);
    return errnum;
}

EXPORTED void free(void *block)
{
    if (!has_next())
        return;
    const struct call call = block ? begin_call() : (struct call){0};
    log_release(call, block);
    next.free(block);
    end_call(call, NULL, 0);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* AddressSanitizer ends a program in which any library is loaded before its own, unless it is told not to. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): it looks for this name */
EXPORTED const char *__asan_default_options(void);
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* So prec hears also of a program that never allocates. */
static __attribute__((constructor)) void start(void)
{
    if (has_next())
        end_call(begin_call(), NULL, 0);
}
