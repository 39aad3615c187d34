/* mover function|text|in-place FILE: copies one function of its own, or all of its text, to anonymous memory
 * and runs it there. in-place puts the copy where the text was, as loaders do for huge pages. It prints a
 * line, and then runs until FILE exists. */
#include "spin.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern char __executable_start[], etext[];

/* It refers to nothing outside itself, so it runs at any address. */
static NOT_INLINED unsigned long travel(unsigned long state)
{
    for (int step = 0; step < 200000; step++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    return state;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 1;
    const size_t page = (size_t)getpagesize();
    const int is_one = strcmp(argv[1], "function") == 0;
    char *start = is_one ? (char *)travel : __executable_start;
    const size_t size = is_one ? 128 : ((size_t)(etext - start) + page - 1) / page * page;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    __builtin___clear_cache(copy, copy + size);
    mprotect(copy, size, PROT_READ | PROT_EXEC);
    if (strcmp(argv[1], "in-place") == 0) {
        copy = mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
        /* The kernel announces no remapping, but it does announce this. */
        mprotect(copy, size, PROT_READ | PROT_WRITE | PROT_EXEC);
    }
    puts("moved");
    fflush(stdout);
    unsigned long (*const moved)(unsigned long) = (void *)(copy + ((char *)travel - start));
    unsigned long state = 1;
    while (access(argv[2], F_OK) != 0)
        state = moved(state);
    return !state;
}
