#include "profile/narrow/function_pattern.h"

#include "base/text.h"
#include "profile/model/function_names.h"

#include <fnmatch.h>
#include <sys/param.h>

#define MOST_SUGGESTIONS 5
/* The distance between two words takes the product of their lengths, so longer ones are not compared. */
#define MOST_COMPARED_BYTES 200

void function_patterns_split(const char *list, text_vector *patterns)
{
    int depth = 0;
    for (const char *start = list, *at = list;; at++) {
        if (!*at || (*at == ',' && depth <= 0)) {
            vector_push(patterns, memory_copy(start, (size_t)(at - start)));
            if (!*at)
                return;
            start = at + 1;
            depth = 0;
        } else {
            depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
        }
    }
}

/* What follows the next separator of a qualified name: "::", or the dot or slash of Go, Java and Python. NULL
 * if there is none. */
static const char *next_part(const char *name)
{
    name += strcspn(name, ":./");
    return *name ? name + strspn(name, ":./") : NULL;
}

static bool is_match(const char *pattern, const char *text, bool is_glob)
{
    return is_glob ? fnmatch(pattern, text, FNM_NOESCAPE) == 0 : strcmp(pattern, text) == 0;
}

/* A PLT stub and the compiler's clones, such as f.cold and f.part.0, go with their function. */
static char *without_suffixes(const char *name)
{
    static const char *const suffixes[] = {"@plt", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv."};
    char *bare = text_copy(name);
    for (size_t i = 0; i < COUNT_OF(suffixes) && strpbrk(bare, ".@"); i++) {
        char *found = strstr(bare, suffixes[i]);
        const char *rest = found ? found + strlen(suffixes[i]) : NULL;
        if (found && found > bare && (!*rest || strchr(".0123456789", *rest)))
            *found = '\0';
    }
    return bare;
}

static bool ends_with_match(const char *pattern, const char *name, bool is_glob)
{
    for (const char *part = name; part; part = next_part(part))
        if (is_match(pattern, part, is_glob))
            return true;
    return false;
}

static bool matches_function(const struct profile *profile, uint32_t id, const char *pattern, bool is_glob)
{
    const char *qualified = profile_qualified_name(profile, id);
    if (is_match(pattern, profile->functions.items[id].name, is_glob) ||
        ends_with_match(pattern, qualified, is_glob))
        return true;
    if (strpbrk(qualified, ".@")) {
        AUTO_FREE char *bare = without_suffixes(qualified);
        if (ends_with_match(pattern, bare, is_glob))
            return true;
    }
    /* A short name differs from the qualified one only by details, which have brackets or blanks. */
    return strpbrk(pattern, "<({ ") && ends_with_match(pattern, profile_short_name(profile, id), is_glob);
}

static bool mark(const struct profile *profile, const char *pattern, bool is_glob, bool *matches)
{
    bool has_match = false;
    for (uint32_t id = 0; id < profile->functions.count; id++)
        if (matches_function(profile, id, pattern, is_glob))
            has_match = matches[id] = true;
    return has_match;
}

bool function_pattern_mark(const struct profile *profile, const char *pattern, bool *matches)
{
    return mark(profile, pattern, false, matches) ||
           (strpbrk(pattern, "*?[") && mark(profile, pattern, true, matches));
}

struct suggestion {
    const char *name;
    size_t distance;
};

static int nearest_first(const void *left, const void *right)
{
    const struct suggestion *one = left, *other = right;
    return ORDER(one->distance, other->distance) ?: ORDER(strlen(one->name), strlen(other->name)) ?: strcmp(one->name, other->name);
}

/* A name that holds the word is as near as one with two typing mistakes. */
static size_t distance_to(const char *word, const char *name)
{
    size_t least = strcasestr(name, word) ? 2 : SIZE_MAX;
    for (const char *part = name; part; part = next_part(part))
        if (strnlen(part, MOST_COMPARED_BYTES) < MOST_COMPARED_BYTES)
            least = MIN(least, text_distance(word, part));
    return least;
}

/* The pattern without the signs of a glob, and without any arguments. */
static char *word_of(const char *pattern)
{
    char *word = memory_copy(pattern, MIN(strcspn(pattern, "<("), (size_t)MOST_COMPARED_BYTES)), *end = word;
    for (const char *at = word; *at; at++)
        if (!strchr("*?", *at))
            *end++ = *at;
    *end = '\0';
    return word;
}

struct error *function_pattern_refuse(const struct profile *profile, const char *option, const char *pattern)
{
    AUTO_FREE char *word = word_of(pattern);
    VECTOR(struct suggestion) suggestions = {0};
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const char *name = profile_qualified_name(profile, id);
        if (!profile->functions.items[id].unknown)
            vector_push(&suggestions, (struct suggestion){name, distance_to(word, name)});
    }
    vector_sort(&suggestions, nearest_first);
    AUTO_FREE char *list = NULL;
    for (size_t i = 0, listed = 0; i < suggestions.count && listed < MOST_SUGGESTIONS; i++) {
        const struct suggestion *next = &suggestions.items[i];
        /* After a good suggestion, far worse ones would only distract. */
        if (next->distance > suggestions.items[0].distance + 2)
            break;
        if (i && next->name == next[-1].name)
            continue;
        text_append(&list, ", ", "%s", next->name);
        listed++;
    }
    vector_free(&suggestions);
    if (!list)
        return error_new("%s %s matches no function, since none in the samples has a name", option, pattern);
    return error_new("%s %s matches no function in the samples. The nearest names are: %s", option, pattern,
                     list);
}
