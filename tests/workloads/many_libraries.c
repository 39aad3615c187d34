/* many_libraries MILLISECONDS LIBRARY...: loads all the libraries, and then spends that much CPU time in the
 * function "work" of each in turn. */
#include "spin.h"

#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    void (**functions)(void) = calloc(argc, sizeof *functions);
    for (int i = 2; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (!library || !(functions[i] = dlsym(library, "work")))
            return 1;
    }
    for (int i = 2; i < argc; i++)
        for (const double end = thread_cpu_ms() + strtod(argv[1], NULL); thread_cpu_ms() < end;)
            functions[i]();
    return 0;
}
