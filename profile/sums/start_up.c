#include "profile/sums/start_up.h"

#include "base/text.h"
#include "profile/model/function_names.h"

bool start_up_holds(const struct profile *profile, uint32_t function)
{
    static const char *const prefixes[] = {"__libc_start",
                                           "libc_start_main",
                                           "_start_c",
                                           "std::rt::",
                                           "std::panicking::",
                                           "std::panic::",
                                           "std::sys::backtrace::",
                                           "std::sys_common::backtrace::",
                                           "core::ops::function::",
                                           "<&dyn core::ops::function::",
                                           "<fn(",
                                           "runtime.goexit",
                                           "runtime.main"};
    const struct profile_function *known = &profile->functions.items[function];
    /* A stripped C library or executable has no names for its start-up code. */
    if (known->unknown || strcmp(known->name, "_start") == 0 || strcmp(known->name, "main") == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(profile_qualified_name(profile, function), prefixes[i]))
            return true;
    return false;
}

bool start_up_is_main(const struct profile *profile, uint32_t caller, uint32_t function)
{
    const char *name = profile->functions.items[function].name;
    if (strcmp(name, "main") == 0 || strcmp(name, "main.main") == 0)
        return true;
    /* A function that C's main calls itself is the program's, whatever its name. */
    return text_ends_with(name, "::main") && strcmp(profile->functions.items[caller].name, "main") != 0;
}
