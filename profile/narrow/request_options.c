#include "profile/narrow/request_options.h"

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
    TRY(option_choose(value, (const char *const[]){"normal", "none", "smart", NULL}, &index));
    *(enum demangling *)field = (enum demangling)index;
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
    {'D', "demangle", "MODE", "normal (default), none, or smart, which shortens library names",
     set_demangling, FIELD(demangling)},
    {'i', "include-symbols", "NAMES", "only samples in these functions", option_list, FIELD(include_symbols)},
    {'e', "exclude-symbols", "NAMES", "leave out samples in these functions", option_list,
     FIELD(exclude_symbols)},
    {'x', "exclude-dependent", NULL, "only the main executable: no libraries, no kernel", option_flag,
     FIELD(exclude_dependent)},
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
