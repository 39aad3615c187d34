/* Computes, sleeps, and waits for a lock. It has no C library, so its recording needs no other file. */
static int table_lock;

static void system_call(long number, long first, long second, long third, const long *timeout)
{
    register const long *fourth __asm__("r10") = timeout;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(fourth)
                     : "rcx", "r11", "memory");
}

__attribute__((noinline)) static void update(const long *timeout)
{
    system_call(202, (long)&table_lock, 128, 0, timeout);
}

void _start(void);
void _start(void)
{
    static const long tenth[] = {0, 100000000};
    for (volatile int i = 0; i < 40000000; i++)
        continue;
    system_call(35, (long)tenth, 0, 0, 0);
    update(tenth);
    system_call(60, 0, 0, 0, 0);
}
