#include "reporter/browse/choice.h"

#include "base/text.h"
#include "profile/narrow/function_pattern.h"

bool choice_equals(const struct choice *one, const struct choice *other)
{
    return one->focus == other->focus && one->ignore == other->ignore &&
           one->thread_spec == other->thread_spec && one->event_spec == other->event_spec &&
           one->own == other->own;
}

static text_vector copy_texts(const text_vector *texts)
{
    text_vector copies = {0};
    vector_each(text, texts)
        vector_push(&copies, text_copy(*text));
    return copies;
}

struct profile_request *choice_new_request(const struct choice *choice, const struct profile_request *given)
{
    struct profile_request *request = memory_copy(given, sizeof *given);
    request->charges_own_code = choice->own;
    request->focus = choice->focus ? (text_vector){0} : copy_texts(&given->focus);
    if (choice->focus)
        vector_push(&request->focus, text_copy(choice->focus));
    request->ignore = copy_texts(&given->ignore);
    if (choice->ignore)
        function_patterns_split(choice->ignore, &request->ignore);
    memset(&request->operands, 0, sizeof request->operands);
    vector_each(operand, &given->operands)
        if (!(choice->thread_spec && text_starts_with(*operand, "tid:")) &&
            !(choice->event_spec && text_starts_with(*operand, "event:")))
            vector_push(&request->operands, *operand);
    if (choice->thread_spec)
        vector_push(&request->operands, choice->thread_spec);
    if (choice->event_spec)
        vector_push(&request->operands, choice->event_spec);
    return request;
}

void choice_free_request(struct profile_request *request)
{
    if (!request)
        return;
    text_vector_free(&request->focus);
    text_vector_free(&request->ignore);
    vector_free(&request->operands);
    free(request);
}

static void add_option(text_vector *words, const char *option, const char *value)
{
    if (!value)
        return;
    vector_push(words, text_copy(option));
    vector_push(words, text_copy(value));
}

char *choice_escape_commas(const char *value)
{
    CLEANUP(text_vector_free) text_vector parts = {0};
    text_split(value, ',', &parts);
    char *escaped = text_copy("");
    vector_each(part, &parts)
        text_append(&escaped, "\\,", "%s", *part);
    return escaped;
}

static void add_list(text_vector *words, const char *option, const text_vector *values)
{
    vector_each(value, values) {
        AUTO_FREE char *escaped = choice_escape_commas(*value);
        add_option(words, option, escaped);
    }
}

static void add_narrowing(text_vector *words, const struct profile_request *request)
{
    vector_each(pattern, &request->focus)
        add_option(words, "--focus", *pattern);
    vector_each(pattern, &request->ignore)
        add_option(words, "--ignore", *pattern);
    if (request->charges_own_code && !request->own_paths.count)
        vector_push(words, text_copy("--own"));
    for (size_t i = 0; request->charges_own_code && i < request->own_paths.count; i++) {
        AUTO_FREE char *escaped = choice_escape_commas(request->own_paths.items[i]);
        vector_push(words, text_format("--own=%s", escaped));
    }
    add_list(words, "-i", &request->include_symbols);
    add_list(words, "-e", &request->exclude_symbols);
    if (request->exclude_dependent)
        vector_push(words, text_copy("-x"));
    if (request->includes_idle)
        vector_push(words, text_copy("--idle"));
    if (request->hides_script_frames)
        vector_push(words, text_copy("--native"));
}

static void add_naming(text_vector *words, const struct profile_request *request)
{
    static const char *const inline_modes[] = {[INLINE_ALL] = "all", [INLINE_NONE] = "none"};
    static const char *const demanglings[] = {
        [DEMANGLE_NORMAL] = "normal", [DEMANGLE_NONE] = "none", [DEMANGLE_SMART] = "smart"};
    add_option(words, "--inline", inline_modes[request->inline_mode]);
    add_option(words, "-D", request->name_length == NAMES_FULL ? demanglings[request->demangling] : NULL);
    add_option(words, "--session-dir", request->session_dir);
    add_option(words, "--root", request->root);
    add_list(words, "--image-path", &request->image_paths);
    add_list(words, "--search-dirs", &request->sources.search_dirs);
    add_list(words, "--base-dirs", &request->sources.base_dirs);
}

char *choice_command(const struct profile_request *request, const char *const *first_words)
{
    CLEANUP(text_vector_free) text_vector words = {0};
    for (; *first_words; first_words++)
        vector_push(&words, text_copy(*first_words));
    add_narrowing(&words, request);
    add_naming(&words, request);
    vector_each(operand, &request->operands)
        vector_push(&words, text_copy(*operand));
    if (request->last_us)
        vector_push(&words, text_format("time:-%gs..", (double)request->last_us / 1e6));
    return text_shell_words((const char *const *)words.items, words.count);
}
