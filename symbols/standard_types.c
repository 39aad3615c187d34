#include "symbols/standard_types.h"

#include "base/text.h"

#include <ctype.h>

#define ARGUMENTS_MAX 5
#define ITERATOR "__gnu_cxx::__normal_iterator<"

/* A template's arguments: argument i runs from bounds[i] + 1 to bounds[i + 1], with any leading blank. */
struct arguments {
    char *bounds[ARGUMENTS_MAX + 1];
    size_t count;
};

static void erase(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

/* with is shorter than what. */
static void replace_all(char *name, const char *what, const char *with)
{
    for (char *found = name; (found = strstr(found, what));)
        erase(mempcpy(found, with, strlen(with)), found + strlen(what));
}

/* open points at the <. False if there are too many, or no end. */
static bool split_arguments(char *open, struct arguments *arguments)
{
    *arguments = (struct arguments){.bounds = {open}};
    size_t depth = 0;
    for (char *at = open + 1; *at && arguments->count < ARGUMENTS_MAX; at++) {
        if (strchr("<([{", *at)) {
            depth++;
        } else if (depth) {
            depth -= strchr(">)]}", *at) != NULL;
        } else if (*at == ',' || *at == '>') {
            arguments->bounds[++arguments->count] = at;
            if (*at == '>')
                return true;
        }
    }
    return false;
}

static bool last_is_default(const struct arguments *arguments)
{
    static const char *const of_first[] = {" std::less<",        " std::hash<",  " std::equal_to<",
                                           " std::char_traits<", " std::deque<", " std::default_delete<"};
    const char *last = arguments->bounds[arguments->count - 1] + 1, *first = arguments->bounds[0] + 1;
    const size_t first_size = (size_t)(arguments->bounds[1] - first);
    for (size_t i = 0; i < COUNT_OF(of_first); i++) {
        if (!text_starts_with(last, of_first[i]))
            continue;
        const char *inner = last + strlen(of_first[i]);
        return strncmp(inner, first, first_size) == 0 &&
               inner + first_size + 1 == arguments->bounds[arguments->count];
    }
    return text_starts_with(last, " std::allocator<");
}

/* start points just past "std::". */
static void drop_defaults(char *start)
{
    static const struct {
        const char *name;
        size_t required;
    } templates[] = {{"vector<", 1},
                     {"deque<", 1},
                     {"list<", 1},
                     {"forward_list<", 1},
                     {"set<", 1},
                     {"multiset<", 1},
                     {"map<", 2},
                     {"multimap<", 2},
                     {"unordered_set<", 1},
                     {"unordered_map<", 2},
                     {"unordered_multiset<", 1},
                     {"unordered_multimap<", 2},
                     {"stack<", 1},
                     {"queue<", 1},
                     {"unique_ptr<", 1},
                     {"basic_", 1}};
    for (size_t i = 0; i < COUNT_OF(templates); i++) {
        if (!text_starts_with(start, templates[i].name))
            continue;
        char *open = start + strspn(start, "abcdefghijklmnopqrstuvwxyz_");
        struct arguments arguments;
        while (*open == '<' && split_arguments(open, &arguments) && arguments.count > templates[i].required &&
               last_is_default(&arguments))
            erase(arguments.bounds[arguments.count - 1], arguments.bounds[arguments.count]);
    }
}

/* basic_NAME<char> is NAME, and basic_NAME<wchar_t> is wNAME. */
static void use_typedef(char *start)
{
    static const char prefix[] = "basic_";
    if (!text_starts_with(start, prefix))
        return;
    char *open = start + strspn(start, "abcdefghijklmnopqrstuvwxyz_");
    const bool is_wide = text_starts_with(open, "<wchar_t>");
    if (!is_wide && !text_starts_with(open, "<char>"))
        return;
    erase(open, strchr(open, '>') + 1);
    *start = 'w';
    erase(start + is_wide, start + strlen(prefix));
}

/* __normal_iterator<T*, CONTAINER> is CONTAINER::iterator. */
static void name_iterator(char *start)
{
    struct arguments arguments;
    if (!split_arguments(start + strlen(ITERATOR) - 1, &arguments) || arguments.count != 2)
        return;
    char *comma = arguments.bounds[1], *end = arguments.bounds[2];
    if (comma[1] != ' ')
        return;
    const char *member = memcmp(comma - 6, "const*", 6) == 0 ? "::const_iterator" : "::iterator";
    const size_t container_size = (size_t)(end - comma - 2);
    memmove(start, comma + 2, container_size);
    erase(mempcpy(start + container_size, member, strlen(member)), end + 1);
}

static bool starts_word(const char *name, const char *at)
{
    return at == name || !(isalnum((unsigned char)at[-1]) || at[-1] == '_' || at[-1] == ':');
}

void standard_types_simplify(char *name)
{
    replace_all(name, "std::__cxx11::", "std::");
    replace_all(name, "std::__1::", "std::");
    for (char *tag = name, *end; (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));)
        erase(tag, end + 1);
    for (char *gap = name; (gap = strstr(gap, "> >"));)
        erase(gap + 1, gap + 2);
    /* From the right, so that a template's arguments are done before it. */
    for (size_t left = strlen(name); left--;) {
        char *at = name + left;
        if (!starts_word(name, at))
            continue;
        if (text_starts_with(at, "std::")) {
            drop_defaults(at + strlen("std::"));
            use_typedef(at + strlen("std::"));
        } else if (text_starts_with(at, ITERATOR)) {
            name_iterator(at);
        }
    }
}
