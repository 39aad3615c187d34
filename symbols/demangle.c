#include "symbols/demangle.h"

#include "base/buffer.h"
#include "base/text.h"
#include "symbols/short_name.h"

#include <ctype.h>
#include <setjmp.h>

/* Or libiberty.h declares it, in conflict with string.h. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

struct output {
    byte_buffer text;
    jmp_buf too_long;
};

bool name_is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || (name[1] == 'R' && isupper((unsigned char)name[2])) ||
                              (name[1] == 'D' && isdigit((unsigned char)name[2])));
}

/* The length of the name without a last .NUMBER. */
static size_t without_number(const char *name, size_t length)
{
    size_t digits_at = length;
    while (digits_at && isdigit((unsigned char)name[digits_at - 1]))
        digits_at--;
    return digits_at > 1 && digits_at < length && name[digits_at - 1] == '.' ? digits_at - 1 : length;
}

static size_t without_clone(const char *name, size_t length)
{
    static const struct {
        const char *word;
        bool needs_number;
    } suffixes[] = {{".cold", false}, {".localalias", false}, {".part", true},
                    {".isra", true},  {".constprop", true},   {".lto_priv", true},
                    {".llvm", true},  {".__uniq", true},      {".specialized", true}};
    const size_t end = without_number(name, length);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const size_t size = strlen(suffixes[i].word);
        if (end > size && (end < length || !suffixes[i].needs_number) &&
            memcmp(name + end - size, suffixes[i].word, size) == 0)
            return end - size;
    }
    return name_is_mangled(name) ? end : length;
}

size_t name_length_without_clones(const char *name)
{
    size_t length = strlen(name);
    for (size_t shorter; (shorter = without_clone(name, length)) < length;)
        length = shorter;
    return length;
}

static void remove_numbered(char *suffixes, const char *word)
{
    for (char *found; (found = strstr(suffixes, word));) {
        const char *rest = found + strlen(word);
        rest += strspn(rest, "0123456789");
        memmove(found, rest, strlen(rest) + 1);
    }
}

/* Back-references let a short name stand for terabytes, and the demanglers have no way to be told to stop. */
static void collect(const char *text, size_t size, void *context)
{
    struct output *output = context;
    if (output->text.count + size > DEMANGLED_MAX_BYTES)
        longjmp(output->too_long, 1);
    buffer_bytes(&output->text, text, size);
}

static bool run_demanglers(const char *name, struct output *output)
{
    if (setjmp(output->too_long))
        return false;
    /* Rust's older names are valid C++ names too. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, collect, output))
        return true;
    output->text.count = 0;
    /* libiberty's own limit refuses names of 1,024 bytes, which templates reach. */
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, collect, output);
}

static char *decode(const char *name)
{
    if (!name_is_mangled(name) || strlen(name) > MANGLED_MAX_BYTES)
        return NULL;
    if (name[1] == 'D')
        return dlang_demangle(name, DMGL_DLANG);
    struct output output = {0};
    char *text = run_demanglers(name, &output) && output.text.count
                     ? memory_copy(output.text.items, output.text.count)
                     : NULL;
    buffer_free(&output.text);
    return text;
}

char *demangle(const char *name, enum demangling demangling)
{
    if (demangling == DEMANGLE_NONE)
        return text_copy(name);
    const char *stub = text_ends_with(name, "@plt") ? "@plt" : "";
    AUTO_FREE char *base = memory_copy(name, strlen(name) - strlen(stub));
    const size_t length = name_length_without_clones(base);
    AUTO_FREE char *clones = text_copy(base + length);
    base[length] = '\0';
    remove_numbered(clones, ".llvm.");
    remove_numbered(clones, ".__uniq.");

    AUTO_FREE char *decoded = decode(base);
    if (demangling == DEMANGLE_SMART)
        shorten_name(decoded ? decoded : base);
    if (decoded && *clones)
        return text_format("%s [clone %s]%s", decoded, clones, stub);
    return text_format("%s%s%s", decoded ? decoded : base, clones, stub);
}
