#include "symbols/demangle.h"

#include "base/buffer.h"
#include "base/text.h"
#include "symbols/standard_types.h"

#include <ctype.h>
#include <setjmp.h>

/* Without this, libiberty.h declares basename in a way that conflicts with string.h. */
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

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

size_t name_length_of_parent(const char *name, size_t length)
{
    const size_t shorter = without_clone(name, length);
    static const char *const renamings[] = {".lto_priv.", ".llvm.", ".__uniq."};
    for (size_t i = 0; i < COUNT_OF(renamings); i++)
        if (text_starts_with(name + shorter, renamings[i]))
            return length;
    return shorter;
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

static bool is_escape(const char *text, char mark)
{
    return text[0] == mark && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
}

static char unescape(const char *escape)
{
    return (char)strtoul((const char[]){escape[1], escape[2], '\0'}, NULL, 16);
}

/* camlStdlib__List__map_123 is Stdlib.List.map. From OCaml 5.1 on, a dot or a dollar sign comes before the
 * function. Anonymous functions keep their numbers, since they have nothing else to be told apart by. */
static char *decode_ocaml(const char *name)
{
    char *text = text_copy(name), *to = text;
    bool has_function = false;
    for (const char *at = name + strlen("caml"); *at; at++) {
        if (is_escape(at, '$') && ispunct((unsigned char)unescape(at))) {
            *to++ = unescape(at);
            at += 2;
        } else if (*at == '$' || *at == '.' || (at[0] == '_' && at[1] == '_' && to[-1] != '.')) {
            *to++ = '.';
            at += *at == '_';
            has_function = true;
        } else {
            *to++ = *at;
        }
    }
    *to = '\0';
    char *stamp = strrchr(text, '_');
    if (stamp && stamp[1] && !stamp[1 + strspn(stamp + 1, "0123456789")] && stamp[-1] != '.') {
        *stamp = '\0';
        if (text_ends_with(text, ".fun"))
            *stamp = '_';
    }
    if (!has_function)
        memory_release(&text);
    return text;
}

/* Go's linker escapes the dots in the last part of a package's path: gopkg.in/yaml%2ev3.Unmarshal. */
static char *decode_go(const char *name)
{
    char *text = text_copy(name);
    for (char *escape = text; (escape = strstr(escape, "%2e"));) {
        *escape = '.';
        memmove(escape + 1, escape + 3, strlen(escape + 3) + 1);
    }
    return text;
}

static char *decode(const char *name)
{
    if (text_starts_with(name, "caml") && isupper((unsigned char)name[4]))
        return decode_ocaml(name);
    if (strstr(name, "%2e") && strlen(name) <= MANGLED_MAX_BYTES)
        return decode_go(name);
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
        standard_types_simplify(decoded ? decoded : base);
    if (decoded && *clones)
        return text_format("%s [clone %s]%s", decoded, clones, stub);
    return text_format("%s%s%s", decoded ? decoded : base, clones, stub);
}
