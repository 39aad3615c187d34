#include "profile/narrow/request_options.h"

#include "profile/narrow/function_pattern.h"
#include "profile/narrow/selection.h"

static struct error *set_inline_mode(void *field, const char *value)
{
    size_t index;
    TRY(option_choose(value, (const char *const[]){"user", "all", "none", NULL}, &index));
    *(enum inline_mode *)field = (enum inline_mode)index;
    return NULL;
}

static struct error *set_demangling(void *field, const char *value)
{
    size_t index;
    TRY(option_choose(value, (const char *const[]){"normal", "none", "smart", "short", NULL}, &index));
    struct profile_request *request = field;
    const bool is_short = strcmp(value, "short") == 0;
    request->demangling = is_short ? DEMANGLE_NORMAL : (enum demangling)index;
    request->name_length = is_short ? NAMES_SHORT : NAMES_FULL;
    return NULL;
}

static struct error *add_patterns(void *field, const char *value)
{
    text_vector *patterns = field;
    function_patterns_split(value, patterns);
    vector_each(pattern, patterns)
        if (!**pattern)
            return error_new("a pattern is empty. Give a function's name, or a glob such as 'parse_*'");
    return NULL;
}

static struct error *set_own(void *field, const char *value)
{
    struct profile_request *request = field;
    request->charges_own_code = true;
    if (!value)
        return NULL;
    TRY(option_list(&request->own_paths, value));
    vector_each(path, &request->own_paths)
        if (!**path)
            return error_new("a path is empty. Name your source folder or binary, or write --own alone");
    return NULL;
}

#define FIELD(name) offsetof(struct profile_request, name)

const struct option_row profile_request_options[] = {
    {0, "session-dir", "DIR", "where the recordings are (default ./prec_data)", option_text,
     FIELD(session_dir)},
    {'p', "image-path", "DIRS", "more folders to look for binaries in", option_list, FIELD(image_paths)},
    {'R', "root", "DIR", "the recorded machine's files are under DIR", option_text, FIELD(root)},
    {0, "search-dirs", "DIRS", "more folders to look for sources in", option_list,
     FIELD(sources.search_dirs)},
    {0, "base-dirs", "DIRS", "prefixes to strip from source paths first", option_list,
     FIELD(sources.base_dirs)},
    {0, "inline", "MODE",
     "which inlined function gets a sample: user (the innermost that is not system code; default), all (the "
     "innermost) or none",
     set_inline_mode, FIELD(inline_mode)},
    {'D', "demangle", "MODE",
     "short (the default on a terminal), normal (whole names), smart (whole, but std::string and the like "
     "are spelled so) or none",
     set_demangling, 0},
    {0, "focus", "PATTERN", "only samples with such a function on their stack: a name or a glob",
     add_patterns, FIELD(focus)},
    {0, "ignore", "PATTERN", "leave out samples with such a function on their stack", add_patterns,
     FIELD(ignore)},
    {0, "own", "[=PATH]",
     "charge time in libraries and the kernel to your code that asked for it; PATH says where that code is",
     set_own, 0},
    {'i', "include-symbols", "NAMES", "only samples taken in these functions themselves", option_list,
     FIELD(include_symbols)},
    {'e', "exclude-symbols", "NAMES", "leave out samples in these functions", option_list,
     FIELD(exclude_symbols)},
    {'x', "exclude-dependent", NULL, "only the main executable: no libraries, no kernel", option_flag,
     FIELD(exclude_dependent)},
    {0, "idle", NULL, "after prec --wall: count threads that only wait in the percentages too", option_flag,
     FIELD(includes_idle)},
    {0, "native", NULL, "hide Python's frames, and show the interpreter's", option_flag,
     FIELD(hides_script_frames)},
    {0},
};

struct error *profile_request_check(const struct profile_request *request)
{
    CLEANUP(selection_free) struct selection selection = {0};
    return selection_parse(&selection, request);
}

bool profile_operand_is_recording(const char *operand)
{
    CLEANUP(selection_free) struct selection selection = {0};
    error_free(selection_add(&selection, operand));
    return selection.recordings.count || selection.sessions.count;
}
