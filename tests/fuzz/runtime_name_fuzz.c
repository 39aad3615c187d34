/* Any text is a name that a JIT, OCaml or Go may have written. */
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/runtime/jit_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *text = memory_copy(bytes, size);
    CLEANUP(jit_name_free) struct jit_name name = jit_name_parse(text);
    if (!name.function)
        abort();
    /* libiberty's demanglers are not ours to fuzz. */
    if (!name_is_mangled(text))
        free(demangle(text, DEMANGLE_NORMAL));
    return 0;
}
