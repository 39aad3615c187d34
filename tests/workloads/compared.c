/* compared PARSES RENDERS: two callers of one function. It does a fixed amount of work, so its time follows
 * the machine's speed as a real program's does. */
#include "spin.h"

#include <stdint.h>
#include <stdlib.h>

#define SLOTS 4096

static uint32_t table[SLOTS];
static uint64_t state = 1;

NOT_INLINED void shared(void)
{
    uint64_t value = state;
    for (int step = 0; step < 400000; step++) {
        value = (value ^ value >> 29) * 6364136223846793005U + 1;
        table[value >> 52] += (uint32_t)value;
    }
    state = value + table[0];
}

NOT_INLINED void parse(int calls)
{
    while (calls--)
        shared();
    KEEP_FRAME();
}

NOT_INLINED void render(int calls)
{
    for (int call = 0; call < calls; call++) {
        shared();
        state++;
    }
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    parse(atoi(argv[1]));
    render(atoi(argv[2]));
    return 0;
}
