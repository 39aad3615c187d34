/* dumping_jit MILLISECONDS flushed|buffered|broken: a JIT that logs its code in ./jit-PID.dump. It spends
 * that much CPU time in "first", in "second" at the same address, and in "second" again after moving it
 * elsewhere. Their loops are on lines 11 and 21 of ./script.txt. A buffered dump reaches the file only at the
 * end. A broken one stops after "first", and a perf map, whose path is printed, then names the code "mapped".
 */
#include "spin.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each counts down from its argument. The loop starts at the second instruction. */
#if defined(__x86_64__)
static const uint8_t code[] = {0x48, 0x89, 0xf8, 0x90, 0x48, 0xff, 0xc8, 0x75, 0xfb, 0xc3};
#elif defined(__aarch64__)
static const uint32_t code[] = {0xd503201f, 0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
#error "There is no code for this architecture."
#endif
#define LOOP_OFFSET 4

static FILE *dump;

static void put(const void *bytes, size_t size)
{
    fwrite(bytes, size, 1, dump);
}
#define PUT32(...) put((const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}))
#define PUT64(...) put((const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static void begin_record(uint32_t kind, size_t size)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    PUT32(kind, 16 + size);
    PUT64((uint64_t)now.tv_sec * 1000000000 + now.tv_nsec);
}

static void log_code(const char *name, uintptr_t address, uint32_t line)
{
    static const char file[] = "script.txt";
    begin_record(2, 16 + 2 * (16 + sizeof file));
    PUT64(address, 2);
    for (int row = 0; row < 2; row++) {
        PUT64(address + row * LOOP_OFFSET);
        PUT32(line + row, 0);
        put(file, sizeof file);
    }
    begin_record(0, 40 + strlen(name) + 1 + sizeof code);
    PUT32(getpid(), getpid());
    PUT64(address, address, sizeof code, line);
    put(name, strlen(name) + 1);
    put(code, sizeof code);
}

static NOT_INLINED void run(char *address, double milliseconds)
{
    memcpy(address, code, sizeof code);
    __builtin___clear_cache(address, address + sizeof code);
    for (const double end = thread_cpu_ms() + milliseconds; thread_cpu_ms() < end;)
        ((void (*)(long))address)(1000000);
}

int main(int argc, char **argv)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    if (argc < 3 || !(dump = fopen(path, "w+")))
        return 1;
    setvbuf(dump, NULL, strcmp(argv[2], "buffered") == 0 ? _IOFBF : _IONBF, 0);
    PUT32(0x4a695444, 1, 40, 0, 0, getpid());
    PUT64(0, 0);
    char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        return 1;

    const double milliseconds = strtod(argv[1], NULL);
    log_code("first", (uintptr_t)memory, 10);
    run(memory, milliseconds);
    if (strcmp(argv[2], "broken") == 0) {
        begin_record(0, 1000);
        /* The map must be the newer file by more than a clock tick. */
        SPIN_MS(30);
        snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
        FILE *map = fopen(path, "w");
        fprintf(map, "%p %zx mapped\n", (void *)(memory + 256), sizeof code);
        fclose(map);
        puts(path);
        run(memory + 256, milliseconds);
        return 0;
    }
    log_code("second", (uintptr_t)memory, 20);
    run(memory, milliseconds);
    begin_record(1, 48);
    PUT32(getpid(), getpid());
    PUT64((uintptr_t)memory + 256, (uintptr_t)memory, (uintptr_t)memory + 256, sizeof code, 20);
    run(memory + 256, milliseconds);
    return fclose(dump);
}
