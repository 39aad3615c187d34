#include "recorder/images/runtime_flags.h"

#include "base/text.h"
#include "symbols/runtime/runtimes.h"

static void apply(const struct runtime_setting *setting)
{
    const char *present = getenv(setting->variable);
    if (!present || !*present) {
        setenv(setting->variable, setting->value, 1);
    } else if (setting->is_list && !strstr(present, setting->value)) {
        /* Of two options that disagree, the later one holds. */
        AUTO_FREE char *both = text_format("%s %s", setting->value, present);
        setenv(setting->variable, both, 1);
    }
}

void runtime_flags_apply(void)
{
    for (const struct runtime *runtime = runtimes; runtime < runtimes + runtime_count; runtime++)
        for (const struct runtime_setting *setting = runtime->settings; setting->variable; setting++)
            apply(setting);
}
