#include "symbols/runtime/runtimes.h"

#include "base/memory.h"

#include <fnmatch.h>

/* HotSpot writes its map once, at exit, so it must not reuse the addresses of methods that it has replaced.
 */
#define JAVA_FLAGS                                                                                           \
    "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer -XX:-MethodFlushing"
/* Without the second, all functions that V8 has not yet compiled are one: its interpreter. */
#define NODE_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

const struct runtime runtimes[] = {
    {
        .name = "Java",
        .images = {"java", "libjvm.so"},
        .flags = JAVA_FLAGS,
        .when_running = "jcmd PID Compiler.perfmap",
        /* A JVM from before version 16 would refuse to start. */
        .settings = {{"JAVA_TOOL_OPTIONS", "-XX:+IgnoreUnrecognizedVMOptions " JAVA_FLAGS, true}},
    },
    {
        .name = "Node",
        .images = {"node", "nodejs", "libnode.so*"},
        .flags = NODE_FLAGS,
        .settings = {{"NODE_OPTIONS", NODE_FLAGS, true}},
    },
    {
        .name = ".NET",
        .images = {"dotnet", "libcoreclr.so", "libclrjit.so"},
        .flags = "DOTNET_PerfMapEnabled=1 in its environment",
        /* Before .NET 6, the variable has the second name. */
        .settings = {{"DOTNET_PerfMapEnabled", "1", false}, {"COMPlus_PerfMapEnabled", "1", false}},
    },
    {
        .name = "Erlang",
        .images = {"beam.smp"},
        .flags = "+JPperf true",
    },
};

const size_t runtime_count = COUNT_OF(runtimes);

const struct runtime *runtime_of_image(const char *name)
{
    for (const struct runtime *runtime = runtimes; runtime < runtimes + runtime_count; runtime++)
        for (const char *const *pattern = runtime->images; *pattern; pattern++)
            if (fnmatch(*pattern, name, 0) == 0)
                return runtime;
    return NULL;
}
