#include "symbols/runtime/jit_name.h"

#include "base/interner.h"
#include "base/text.h"

#include <ctype.h>

static const char *after_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(text, prefixes[i]))
            return text + strlen(prefixes[i]);
    return NULL;
}

/* Cuts a last :NUMBER off the text. 0 if it has none. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

/* Both a function's name ("get size") and its path may have spaces. */
static const char *find_v8_location(const char *text)
{
    static const char *const starts[] = {" /", " file://", " node:"};
    for (const char *space = text; (space = strchr(space, ' ')); space++)
        if (after_any(space, starts, COUNT_OF(starts)))
            return space;
    return strrchr(text, ' ');
}

/* JS:*total /srv/shop.js:12:15, where the star stands for the tier. */
static bool parse_v8(const char *text, struct jit_name *name)
{
    static const char *const functions[] = {"JS:", "LazyCompile:", "Function:", "InterpretedFunction:"};
    static const char *const scripts[] = {"Script:", "Eval:"};
    const char *script = after_any(text, scripts, COUNT_OF(scripts));
    text = script ? script : after_any(text, functions, COUNT_OF(functions));
    if (!text)
        return false;
    text += strspn(text, "~^+*'");
    const char *space = find_v8_location(text);
    if (!space) {
        name->function = *text ? text_copy(text) : NULL;
        return *text;
    }
    const char *location = space + 1 + (text_starts_with(space, " file://") ? strlen("file://") : 0);
    name->file = text_copy(location);
    const uint32_t last = cut_number(name->file), before = cut_number(name->file);
    name->line = before ? before : last;
    name->variant = before ? last : 0;
    name->function = space > text ? memory_copy(text, (size_t)(space - text))
                     : script     ? text_format("(top level %s)", text_basename(name->file))
                                  : text_format("(anonymous %s)", text_basename(location));
    return true;
}

/* py::total:/srv/shop.py */
static bool parse_python(const char *text, struct jit_name *name)
{
    const char *colon = text_starts_with(text, "py::") ? strchr(text + 4, ':') : NULL;
    if (!colon || colon == text + 4)
        return false;
    name->function = memory_copy(text + 4, (size_t)(colon - text - 4));
    name->file = text_copy(colon + 1);
    return true;
}

/* instance int64 [shop] Shop.Till::Total(int32)[OptimizedTier1] */
static bool parse_dotnet(const char *text, struct jit_name *name)
{
    const char *colons = strstr(text, "::"), *close = strrchr(text, ')'), *type = NULL;
    for (const char *at = text; colons && (at = strstr(at, "] ")) && at < colons; at++)
        type = at + 2;
    if (!type || !close || close < colons || (close[1] && close[1] != '['))
        return false;
    name->function =
        text_format("%.*s.%.*s", (int)(colons - type), type, (int)(close - colons - 1), colons + 2);
    return true;
}

/* long Shop.total(java.util.List), as HotSpot writes it. */
static bool parse_hotspot(const char *text, struct jit_name *name)
{
    const char *space = strchr(text, ' '), *open = strchr(text, '(');
    if (!space || !open || open < space || !text_ends_with(text, ")") ||
        !memchr(space, '.', (size_t)(open - space)) || memchr(space + 1, ' ', (size_t)(open - space - 1)))
        return false;
    name->function = text_copy(space + 1);
    /* A bridge method differs from the one that it calls only in the type that it returns. */
    name->variant = interner_hash(text, (size_t)(space - text));
    /* A lambda's class ends in an address that differs from run to run. Where it has a number, that will do.
     */
    char *address = strstr(name->function, "/0x");
    if (address && address > name->function && isdigit((unsigned char)address[-1]) && strchr(address, '.'))
        memmove(address, strchr(address, '.'), strlen(strchr(address, '.')) + 1);
    return true;
}

/* Appends the type that a JVM descriptor starts with. Returns what follows it, or NULL if it is none. */
static const char *append_jvm_type(char **text, const char *descriptor)
{
    static const char codes[] = "BCDFIJSZ";
    static const char *const types[] = {"byte", "char", "double", "float", "int", "long", "short", "boolean"};
    const size_t dimensions = strspn(descriptor, "[");
    descriptor += dimensions;
    const char *end = *descriptor == 'L' ? strchr(descriptor, ';') : descriptor;
    const char *code = *descriptor ? strchr(codes, *descriptor) : NULL;
    if (!end || (end == descriptor && !code))
        return NULL;
    if (code)
        text_append(text, "", "%s", types[code - codes]);
    else
        text_append(text, "", "%.*s", (int)(end - descriptor - 1), descriptor + 1);
    for (size_t i = 0; i < dimensions; i++)
        text_append(text, "", "[]");
    return end + 1;
}

/* Lshop/Till;::total or Lshop/Till;total(I)J, as JVMTI agents write it. */
static bool parse_jvm_descriptor(const char *text, struct jit_name *name)
{
    AUTO_FREE char *function = NULL;
    const char *at = text[0] == 'L' && !strchr(text, ' ') ? append_jvm_type(&function, text) : NULL;
    if (!at || !at[strspn(at, ":")])
        return false;
    at += strspn(at, ":");
    const size_t length = strcspn(at, "(");
    text_append(&function, ".", "%.*s", (int)length + (at[length] == '('), at);
    if (at[length]) {
        for (const char *first = at += length + 1; at && *at != ')'; at = append_jvm_type(&function, at))
            text_append(&function, "", "%s", at == first ? "" : ", ");
        if (!at)
            return false;
        text_append(&function, "", ")");
        name->variant = interner_hash(at, strlen(at));
    }
    for (char *slash = function; (slash = strchr(slash, '/'));)
        *slash = '.';
    name->function = text_copy(function);
    return true;
}

struct jit_name jit_name_parse(const char *text)
{
    struct jit_name name = {0};
    if (!parse_v8(text, &name) && !parse_python(text, &name) && !parse_dotnet(text, &name) &&
        !parse_hotspot(text, &name) && !parse_jvm_descriptor(text, &name))
        name.function = text_copy(text);
    if (name.file && !*name.file)
        memory_release(&name.file);
    return name;
}

void jit_name_free(struct jit_name *name)
{
    free(name->function);
    free(name->file);
}
