#include "recorder/host/machine.h"

#include "base/text.h"
#include "recorder/host/host.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The value of the first line of /proc/cpuinfo that starts with key, for the caller to free; or NULL. It is
 * read only that far, since the kernel is slow to describe many CPUs. */
static char *cpu_fact(const char *key)
{
    FILE *file = host_open_stream(&this_host, "/proc/cpuinfo");
    if (!file)
        return NULL;
    AUTO_FREE char *line = NULL;
    char *value = NULL;
    for (size_t capacity = 0; !value && getline(&line, &capacity, file) > 0;) {
        const char *colon = strstr(line, ": ");
        if (colon && text_starts_with(line, key))
            value = memory_copy(colon + 2, strcspn(colon + 2, "\n"));
    }
    fclose(file);
    return value;
}

static char *cpu_model(const char *architecture)
{
    static const char *const keys[] = {"model name", "Model", "cpu\t", "uarch"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char *model = cpu_fact(keys[i]);
        if (model)
            return model;
    }
    AUTO_FREE char *maker = cpu_fact("CPU implementer"), *part = cpu_fact("CPU part");
    return maker && part ? text_format("%s, implementer %s, part %s", architecture, maker, part)
                         : text_copy(architecture);
}

static uint32_t cpu_mhz(void)
{
    AUTO_FREE char *khz = host_read_text(&this_host, "/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq");
    if (khz)
        return (uint32_t)(strtoul(khz, NULL, 10) / 1000);
    AUTO_FREE char *mhz = cpu_fact("cpu MHz");
    return mhz ? (uint32_t)(strtod(mhz, NULL) + 0.5) : 0;
}

void machine_describe(struct run_record *run, struct interner *texts)
{
    struct utsname system = {0};
    uname(&system);
    AUTO_FREE char *model = cpu_model(system.machine);
    AUTO_FREE char *boot_id = host_read_text(&this_host, "/proc/sys/kernel/random/boot_id");
    run->cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    run->cpu_mhz = cpu_mhz();
    run->host = interner_keep(texts, system.nodename);
    run->cpu_model = interner_keep(texts, model);
    run->kernel = interner_keep(texts, system.release);
    run->architecture = interner_keep(texts, system.machine);
    run->boot_id = interner_keep(texts, boot_id);
}
