#include "base/memory.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define MALLOC_OVERHEAD_BYTES 64
#define FIRST_HEAP_BYTES ((size_t)24 << 20)

/* This is of the process, as the heap is. */
static bool prefers_huge_pages;

void memory_exhausted(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        fprintf(stderr, "%s: out of memory: the address space is limited to %llu KiB. Raise ulimit -v\n",
                program_invocation_short_name, (unsigned long long)limit.rlim_cur / 1024);
    else
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    abort();
}

static void *checked(void *memory)
{
    if (!memory)
        memory_exhausted();
    return memory;
}

/* All of a block's pages are marked, since realloc cannot move a mapping that is split. NULL is allowed. */
static void *advised(void *block, size_t size)
{
    if (prefers_huge_pages && block && size >= HUGE_PAGE_BYTES) {
        const size_t before = (uintptr_t)block % (size_t)getpagesize();
        madvise((char *)block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

static size_t whole_huge_pages(size_t size)
{
    return (size + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}

/* Linux aligns a mapping to huge pages, also when it moves one, if it is a whole number of them long. */
static size_t block_size(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        memory_exhausted();
    if (!prefers_huge_pages || bytes < 2 * HUGE_PAGE_BYTES)
        return bytes ? bytes : 1;
    return whole_huge_pages(bytes + MALLOC_OVERHEAD_BYTES) - MALLOC_OVERHEAD_BYTES;
}

void *memory_new(size_t count, size_t size)
{
    const size_t bytes = block_size(count, size);
    return checked(advised(calloc(bytes, 1), bytes));
}

void *memory_resize(void *old, size_t count, size_t size)
{
    const size_t bytes = block_size(count, size);
    return checked(advised(realloc(old, bytes), bytes));
}

void *memory_copy(const void *bytes, size_t size)
{
    char *copy = checked(malloc(size + 1));
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

void memory_prefer_huge_pages(void)
{
    prefers_huge_pages = true;
#ifdef M_ARENA_MAX
    /* malloc has no call for this. So the heap is grown by one block, which is marked, freed and not trimmed,
     * and all threads share it. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_TRIM_THRESHOLD, (int)(2 * FIRST_HEAP_BYTES));
    mallopt(M_MMAP_THRESHOLD, (int)(FIRST_HEAP_BYTES + HUGE_PAGE_BYTES));
    void *block = advised(malloc(FIRST_HEAP_BYTES), FIRST_HEAP_BYTES);
    const size_t unaligned_bytes = (0 - (uintptr_t)block) % HUGE_PAGE_BYTES;
    free(block);
    /* What comes before the first huge page is set aside. */
    static void *volatile padding;
    padding = realloc(padding, unaligned_bytes + 1);
    mallopt(M_MMAP_THRESHOLD, (int)HUGE_PAGE_BYTES);
#endif
}

static size_t mapped_size(size_t size)
{
    return size < HUGE_PAGE_BYTES / 4 ? size : whole_huge_pages(size);
}

void *memory_map(size_t size, bool is_dense)
{
    /* Only a whole, aligned stretch can become a huge page. */
    const size_t slack = is_dense && size >= HUGE_PAGE_BYTES / 4 ? HUGE_PAGE_BYTES : 0;
    const size_t length = mapped_size(size);
    char *start = mmap(NULL, length + slack, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    const size_t before = slack ? (0 - (uintptr_t)start) % HUGE_PAGE_BYTES : 0;
    if (before)
        munmap(start, before);
    if (slack)
        munmap(start + before + length, slack - before);
    madvise(start + before, length, slack ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return start + before;
}

void memory_unmap(void *memory, size_t size)
{
    if (memory)
        munmap(memory, mapped_size(size));
}

void memory_release(void *pointer_address)
{
    void *pointer;
    memcpy(&pointer, pointer_address, sizeof pointer);
    free(pointer);
    memset(pointer_address, 0, sizeof pointer);
}

void descriptor_release(int *fd)
{
    const int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}
