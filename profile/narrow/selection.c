#include "profile/narrow/selection.h"

#include "base/file.h"
#include "base/id_map.h"
#include "base/options.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/simulated_name.h"
#include "format/waits.h"
#include "profile/narrow/function_pattern.h"

#include <elf.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/stat.h>

static struct error *add_images(void *field, const char *value)
{
    CLEANUP(text_vector_free) text_vector texts = {0};
    text_split(value, ',', &texts);
    image_patterns *patterns = field;
    vector_each(text, &texts) {
        vector_resize(patterns, patterns->count + 1);
        image_pattern_init(vector_last(patterns), *text);
    }
    return NULL;
}

static struct error *add_numbers(void *field, const char *value)
{
    CLEANUP(text_vector_free) text_vector texts = {0};
    text_split(value, ',', &texts);
    vector_each(text, &texts) {
        uint64_t number;
        TRY(quantity_parse_number(*text, &number));
        vector_push((number_list *)field, number);
    }
    return NULL;
}

static struct error *add_ids(void *field, const char *value)
{
    CLEANUP(id_vector_free) id_vector ids = {0};
    TRY(quantity_parse_ids(value, &ids));
    vector_each(id, &ids)
        vector_push((number_list *)field, *id);
    return NULL;
}

static struct error *add_states(void *field, const char *value)
{
    CLEANUP(text_vector_free) text_vector names = {0};
    text_split(value, ',', &names);
    vector_each(name, &names) {
        size_t state;
        TRY(option_choose(*name, thread_state_names, &state));
        vector_push((number_list *)field, state);
    }
    return NULL;
}

static struct error *add_objects(void *field, const char *value)
{
    function_patterns_split(value, field);
    return NULL;
}

static struct error *set_time(void *field, const char *value)
{
    struct selection *selection = field;
    if (selection->has_time || strchr(value, ','))
        return error_new(
            "only one range of time can be selected. Compare two with: prep { time:A..B } { time:C..D }");
    selection->has_time = true;
    return time_range_parse(&selection->time, value);
}

#define FIELD(name) offsetof(struct selection, name)

enum tag_role {
    TAG_CHOOSES_FILES,
    TAG_NARROWS,
    TAG_NARROWS_UNLESS_ALL
};

static const struct tag {
    const char *name;
    option_setter *add;
    size_t offset;
    enum tag_role role;
} tags[] = {
    {"archive", option_list, FIELD(recordings), TAG_CHOOSES_FILES},
    {"session", option_list, FIELD(sessions), TAG_CHOOSES_FILES},
    {"session-exclude", option_list, FIELD(excluded_sessions), TAG_CHOOSES_FILES},
    {"image", add_images, FIELD(applications), TAG_NARROWS},
    {"lib-image", add_images, FIELD(leaf_images), TAG_NARROWS},
    {"image-exclude", add_images, FIELD(excluded_images), TAG_NARROWS},
    {"lib-image-exclude", add_images, FIELD(excluded_leaf_images), TAG_NARROWS},
    {"comm", option_list, FIELD(names), TAG_NARROWS},
    {"cgroup", option_list, FIELD(cgroups), TAG_NARROWS},
    {"data", add_objects, FIELD(objects), TAG_NARROWS},
    {"time", set_time, 0, TAG_NARROWS},
    {"event", option_list, FIELD(events), TAG_NARROWS_UNLESS_ALL},
    {"count", add_numbers, FIELD(counts), TAG_NARROWS_UNLESS_ALL},
    {"unit-mask", add_numbers, FIELD(unit_masks), TAG_NARROWS_UNLESS_ALL},
    {"tgid", add_ids, FIELD(pids), TAG_NARROWS_UNLESS_ALL},
    {"tid", add_ids, FIELD(tids), TAG_NARROWS_UNLESS_ALL},
    {"cpu", add_ids, FIELD(cpus), TAG_NARROWS_UNLESS_ALL},
    {"state", add_states, FIELD(states), TAG_NARROWS_UNLESS_ALL},
    {"run", add_ids, FIELD(runs), TAG_NARROWS_UNLESS_ALL},
};

static const struct tag *find_tag(const char *name, size_t tolerance)
{
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (tolerance ? text_distance(tags[i].name, name) <= tolerance : strcmp(tags[i].name, name) == 0)
            return &tags[i];
    return NULL;
}

static struct error *parse_spec(struct selection *selection, const struct tag *tag, const char *operand)
{
    const char *value = strchr(operand, ':') + 1;
    if (!*value)
        return error_new("%s needs a value after the colon", operand);
    if (tag->role == TAG_NARROWS_UNLESS_ALL && strcmp(value, "all") == 0)
        return NULL;
    if (tag->role != TAG_CHOOSES_FILES)
        vector_push(&selection->specs, text_copy(operand));
    return error_prefix(tag->add((char *)selection + tag->offset, value), "%s", operand);
}

/* Only an ELF file can be an image. Any other that the user names is meant as a recording, and gets that
 * refusal if it is none. A folder that happens to share an image's name is not. */
static bool is_meant_as_recording(const char *operand)
{
    struct stat status;
    if (text_ends_with(operand, ".prec"))
        return true;
    if (stat(operand, &status) != 0)
        return false;
    if (S_ISDIR(status.st_mode)) {
        AUTO_FREE char *ours = text_format("%s/current.prec", operand),
                       *theirs = text_format("%s/samples", operand);
        return stat(ours, &status) == 0 || stat(theirs, &status) == 0 || strstr(operand, "oprofile_data");
    }
    AUTO_CLOSE int fd = file_open_regular(operand);
    char magic[SELFMAG];
    return fd < 0 || file_read_at(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0;
}

struct error *selection_add(struct selection *selection, const char *operand)
{
    const size_t tag_length = strspn(operand, "abcdefghijklmnopqrstuvwxyz-");
    AUTO_FREE char *name = tag_length && operand[tag_length] == ':' ? memory_copy(operand, tag_length) : NULL;
    const struct tag *tag = name ? find_tag(name, 0) : NULL;
    struct stat status;
    if (tag)
        return parse_spec(selection, tag, operand);
    if (is_meant_as_recording(operand)) {
        vector_push(&selection->recordings, text_copy(operand));
        return NULL;
    }
    if (name && stat(operand, &status) != 0) {
        tag = strcmp(name, "pid") == 0 ? find_tag("tgid", 0) : find_tag(name, 2);
        return tag ? error_new("unknown spec %s:. Did you mean %s:?", name, tag->name)
                   : error_new("unknown spec %s:. See --help for the specs", name);
    }
    vector_push(&selection->specs, text_copy(operand));
    return add_images(&selection->leaf_images, operand);
}

struct error *selection_parse(struct selection *selection, const struct profile_request *request)
{
    *selection = (struct selection){.excludes_dependents = request->exclude_dependent};
    vector_each(operand, &request->operands)
        TRY(selection_add(selection, *operand));
    return NULL;
}

static void patterns_free(image_patterns *patterns)
{
    vector_each(pattern, patterns)
        image_pattern_free(pattern);
    vector_free(patterns);
}

void selection_free(struct selection *selection)
{
    text_vector *const texts[] = {&selection->recordings, &selection->sessions, &selection->excluded_sessions,
                                  &selection->events,     &selection->names,    &selection->cgroups,
                                  &selection->specs,      &selection->objects};
    image_patterns *const images[] = {&selection->leaf_images, &selection->applications,
                                      &selection->excluded_images, &selection->excluded_leaf_images};
    number_list *const numbers[] = {&selection->counts, &selection->unit_masks, &selection->pids,
                                    &selection->tids,   &selection->cpus,       &selection->runs,
                                    &selection->states};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_vector_free(texts[i]);
    for (size_t i = 0; i < COUNT_OF(images); i++)
        patterns_free(images[i]);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        vector_free(numbers[i]);
    interner_free(&selection->images_offered);
}

void selection_widen(struct selection *selection)
{
    const struct selection wide = {.recordings = selection->recordings,
                                   .sessions = selection->sessions,
                                   .excluded_sessions = selection->excluded_sessions};
    selection->recordings = selection->sessions = selection->excluded_sessions = (text_vector){0};
    selection_free(selection);
    *selection = wide;
}

void selection_keep_whole_threads(struct selection *selection)
{
    patterns_free(&selection->leaf_images);
    patterns_free(&selection->excluded_leaf_images);
    vector_free(&selection->cpus);
    vector_free(&selection->states);
    selection->excludes_dependents = false;
}

struct error *selection_check_run(const struct selection *selection, const struct run_record *run)
{
    if (selection->states.count && !run_is_of_wall_time(run))
        return error_new("state: needs a recording of elapsed time. Record again with prec --wall");
    if (run->is_timeless && selection->has_time && run_method(run) == METHOD_SAMPLED)
        return error_new(
            "time: needs times, and perf recorded none. Record again without its --no-timestamp");
    if (run->is_timeless && selection->has_time)
        return error_new("time: needs times, and a simulated recording has none. Record without --simulate, "
                         "or mark the part with prec_pause and prec_resume");
    return NULL;
}

bool selection_takes_number(const number_list *list, uint64_t number)
{
    vector_each(listed, list)
        if (*listed == number)
            return true;
    return !list->count;
}

bool selection_names_event(const char *name, const struct event_record *event)
{
    if (event->method != METHOD_SAMPLED)
        name = simulated_name_stored(name);
    return strcasecmp(name, event->name) == 0 || strcasecmp(name, event->generic) == 0;
}

uint32_t selection_event_rank(const struct selection *selection, const struct event_record *event)
{
    if (!selection_takes_number(&selection->counts, event->period) ||
        !selection_takes_number(&selection->unit_masks, event->unit_mask))
        return NO_ID;
    vector_each(name, &selection->events)
        if (selection_names_event(*name, event))
            return (uint32_t)(name - selection->events.items);
    return selection->events.count ? NO_ID : 0;
}

/* Goes on after the first match, so that a pattern which never matches can be reported later. */
static bool any_matches(image_patterns *patterns, const char *path, const struct identity *identity)
{
    bool result = false;
    vector_each(pattern, patterns)
        result |= image_pattern_matches(pattern, path, identity);
    return result;
}

bool selection_takes_leaf(struct selection *selection, const struct image_record *image)
{
    interner_add_text(&selection->images_offered, text_basename(image->path));
    return (!selection->leaf_images.count ||
            any_matches(&selection->leaf_images, image->path, &image->identity)) &&
           !any_matches(&selection->excluded_images, image->path, &image->identity) &&
           !any_matches(&selection->excluded_leaf_images, image->path, &image->identity);
}

bool selection_takes_state(const struct selection *selection, const struct image_record *image,
                           uint64_t offset)
{
    return !selection->states.count ||
           selection_takes_number(&selection->states,
                                  wait_from_offset(image_traits(image)->is_wait ? offset : 0).state);
}

bool selection_takes_dependent(const struct selection *selection, const struct image_record *application,
                               const struct image_record *leaf)
{
    return !selection->excludes_dependents || application == leaf ||
           (application && strcmp(application->path, leaf->path) == 0);
}

static bool name_matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool takes_name(const struct selection *selection, const struct thread_record *thread)
{
    vector_each(glob, &selection->names)
        if (name_matches(*glob, thread->name) || name_matches(*glob, thread->process_name))
            return true;
    return !selection->names.count;
}

/* A cgroup takes in those below it, and one that does not start with a slash may start at any level. */
static bool takes_cgroup(const struct selection *selection, const char *cgroup)
{
    vector_each(glob, &selection->cgroups) {
        for (const char *slash = strchr(cgroup, '/'); slash;
             slash = **glob == '/' ? NULL : strchr(slash + 1, '/'))
            if (fnmatch(*glob, slash + (**glob != '/'), FNM_LEADING_DIR | FNM_NOESCAPE) == 0)
                return true;
    }
    return !selection->cgroups.count;
}

bool selection_takes_thread(struct selection *selection, const struct thread_record *thread,
                            const struct image_record *application)
{
    const char *path = application ? application->path : thread->process_name;
    const struct identity *identity = application ? &application->identity : NULL;
    return (!selection->applications.count || any_matches(&selection->applications, path, identity)) &&
           !any_matches(&selection->excluded_images, path, identity) &&
           selection_takes_number(&selection->pids, thread->pid) &&
           selection_takes_number(&selection->tids, thread->tid) && takes_name(selection, thread) &&
           takes_cgroup(selection, thread->cgroup);
}
