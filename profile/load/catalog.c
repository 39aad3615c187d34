#include "profile/load/catalog.h"

#include "base/text.h"

#define KEY(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})

/* Where the key's id is kept: NO_ID for a new key. Holds until the table's next lookup. */
static uint32_t *key_slot(struct key_table *table, const uint64_t *key, size_t size)
{
    const uint32_t index = interner_add(&table->keys, key, size);
    if (index == table->ids.count)
        vector_push(&table->ids, NO_ID);
    return &table->ids.items[index];
}

static const char *keep(struct profile *profile, const char *text)
{
    return interner_keep(&profile->private->texts, text);
}

static uint64_t text_id(struct profile *profile, const char *text)
{
    return interner_add_text(&profile->private->texts, text);
}

static bool is_system_image(const struct image_record *image)
{
    const char *path = image->path + (text_starts_with(image->path, "/usr/") ? strlen("/usr") : 0);
    return !image_traits(image)->is_file || text_starts_with(path, "/lib/") ||
           text_starts_with(path, "/lib32/") || text_starts_with(path, "/lib64/");
}

bool catalog_is_system_source(const char *path)
{
    /* Rust's standard library is under the last three, as upstream and as Debian build it. */
    static const char *const folders[] = {"/usr/include/", "/usr/lib/", "/rustc/", "/rust/deps/",
                                          "/usr/src/rustc-"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts_with(path, folders[i]))
            return true;
    return strstr(path, "/lib/rustlib/src/");
}

static uint32_t add_image(struct profile *profile, uint32_t recording, const struct image_record *record)
{
    struct profile_image image = {
        .record = *record, .recording = recording, .is_system = is_system_image(record)};
    image.record.path = keep(profile, record->path);
    image.record.runtime = keep(profile, record->runtime);
    image.record.contents = memory_copy(record->contents, record->contents_size);
    image.name = text_basename(image.record.path);
    vector_push(&profile->images, image);
    return (uint32_t)profile->images.count - 1;
}

/* Two names for one build are two images within a recording, where they were run as two programs, and
 * one image across recordings, where they are the same program on two machines. */
static uint32_t find_image(struct profile *profile, uint32_t recording, const struct image_record *record)
{
    struct key_table *keys = &profile->private->image_keys;
    const bool has_identity = !image_has_stored_names(record) && identity_is_known(&record->identity);
    const uint64_t build =
        text_id(profile, has_identity ? identity_text(&record->identity).text : record->path);
    const uint64_t name = text_id(profile, text_basename(record->path));
    uint32_t id = *key_slot(keys, KEY(record->kind, build, name));
    if (id != NO_ID)
        return id;
    uint32_t *first = key_slot(keys, KEY(record->kind, build));
    const bool is_shared = *first != NO_ID && profile->images.items[*first].recording != recording;
    id = is_shared ? *first : add_image(profile, recording, record);
    if (*first == NO_ID)
        *first = id;
    return *key_slot(keys, KEY(record->kind, build, name)) = id;
}

static struct name_record keep_name(struct profile *profile, const struct name_record *name)
{
    struct name_record kept = *name;
    kept.text = keep(profile, name->text);
    kept.file = keep(profile, name->file);
    struct interner *texts = &profile->private->texts;
    const uint32_t code = name->code_size ? interner_add(texts, name->code, name->code_size) : NO_ID;
    kept.code = code == NO_ID ? NULL : (const uint8_t *)texts->entries.items[code].bytes;
    return kept;
}

static void add_name(struct profile *profile, struct offset_space *space, const struct name_record *name)
{
    const uint32_t id = id_map_intern(&space->name_ids, name->start, space->names.count);
    if (id == space->names.count)
        vector_resize(&space->names, id + 1);
    space->names.items[id] = keep_name(profile, name);
    if (name->code_size) {
        id_map_put(&space->function_ids, name->function_start, (uint32_t)space->functions.count);
        vector_push(&space->functions, space->names.items[id]);
    }
}

static bool holds_waits(const struct profile *profile, const struct offset_space *space)
{
    return image_traits(&profile->images.items[space->image].record)->is_wait;
}

uint32_t catalog_space(struct profile *profile, uint32_t recording, const struct image_record *record)
{
    struct profile_private *private = profile->private;
    const uint32_t image = find_image(profile, recording, record);
    const bool is_apart = image_has_stored_names(record);
    uint32_t *id =
        key_slot(&private->space_keys, KEY(image, is_apart ? record->instance : 0, is_apart ? recording : 0));
    if (*id == NO_ID) {
        *id = (uint32_t) private->spaces.count;
        vector_push(&private->spaces, (struct offset_space){.image = image});
        if (image_is_label(record))
            add_name(profile, vector_last(&private->spaces),
                     &(struct name_record){0, UINT64_MAX, record->path, .file = ""});
    }
    return *id;
}

void catalog_name(struct profile *profile, uint32_t space_id, const struct name_record *name)
{
    struct offset_space *space = &profile->private->spaces.items[space_id];
    if (!holds_waits(profile, space))
        add_name(profile, space, name);
    else if (id_map_intern(&profile->wait_name_ids, name->start / WAIT_OFFSETS, profile->wait_names.count) ==
             profile->wait_names.count)
        vector_push(&profile->wait_names, keep_name(profile, name));
}

const struct name_record *catalog_code(const struct offset_space *space, uint64_t function_start)
{
    const uint32_t id = id_map_get(&space->function_ids, function_start);
    return id == NO_ID ? NULL : &space->functions.items[id];
}

uint32_t catalog_location(struct profile *profile, uint32_t space_id, uint64_t offset, bool is_return)
{
    struct offset_space *space = &profile->private->spaces.items[space_id];
    const uint32_t id = id_map_intern(&space->locations[is_return], offset, profile->locations.count);
    if (id == profile->locations.count) {
        vector_push(&profile->locations,
                    (struct location){
                        .image = space->image, .offset = offset, .address = offset, .is_return = is_return});
        vector_push(&profile->private->location_spaces, space_id);
        if (holds_waits(profile, space)) {
            const struct wait_record wait = wait_from_offset(offset);
            add_name(profile, space, &(struct name_record){offset, 1, wait_frame_name(&wait), .file = ""});
        }
    }
    return id;
}

uint32_t catalog_application(struct profile *profile, uint32_t image, const struct thread_record *thread)
{
    const char *name = image != NO_ID          ? profile->images.items[image].name
                       : *thread->process_name ? thread->process_name
                                               : UNKNOWN_NAME;
    const uint64_t name_id = text_id(profile, name);
    uint32_t *id = key_slot(&profile->private->application_keys, KEY(image, name_id));
    if (*id == NO_ID) {
        *id = (uint32_t)profile->applications.count;
        vector_push(&profile->applications, (struct profile_application){image, keep(profile, name)});
    }
    return *id;
}

static uint32_t find_process(struct profile *profile, uint32_t run, uint32_t pid, int64_t start_us)
{
    uint32_t *id = key_slot(&profile->private->process_keys, KEY(id_pair(run, pid), (uint64_t)start_us));
    if (*id == NO_ID) {
        *id = (uint32_t)profile->processes.count;
        vector_push(&profile->processes,
                    (struct profile_process){run, {.pid = pid, .command = "", .start_us = start_us}});
    }
    return *id;
}

void catalog_process(struct profile *profile, uint32_t run, const struct process_record *process)
{
    const uint32_t id = find_process(profile, run, process->pid, process->start_us);
    profile->processes.items[id].record = *process;
    profile->processes.items[id].record.command = keep(profile, process->command);
}

uint32_t catalog_thread(struct profile *profile, uint32_t run, uint32_t application,
                        const struct stored_thread *stored)
{
    const struct thread_record *thread = &stored->record;
    const uint32_t process = stored->links.has_process
                                 ? find_process(profile, run, thread->pid, stored->links.process_start_us)
                                 : NO_ID;
    uint32_t *id = key_slot(&profile->private->thread_keys,
                            KEY(id_pair(run, application), id_pair(thread->pid, thread->tid),
                                text_id(profile, thread->name), text_id(profile, thread->process_name),
                                text_id(profile, thread->cgroup), process));
    if (*id == NO_ID) {
        *id = (uint32_t)profile->threads.count;
        vector_push(&profile->threads,
                    (struct profile_thread){run, application, thread->pid, thread->tid, thread->own_pid,
                                            thread->flags, keep(profile, thread->name),
                                            keep(profile, thread->process_name),
                                            keep(profile, thread->cgroup), process});
    }
    return *id;
}

uint32_t catalog_run(struct profile *profile, uint32_t recording, uint32_t number,
                     const struct run_record *record)
{
    if (profile->runs.count && vector_last(&profile->runs)->recording == recording &&
        vector_last(&profile->runs)->number == number)
        return (uint32_t)profile->runs.count - 1;
    /* The groups carry on from the run before, so that several short runs fill them evenly. */
    const struct profile_run *before = profile->runs.count ? vector_last(&profile->runs) : NULL;
    const uint32_t first_group = before ? run_burst_group(before, (uint32_t)before->bursts.count) : 0;
    vector_push(&profile->runs, (struct profile_run){.recording = recording,
                                                     .number = number,
                                                     .record = *record,
                                                     .from_unix_us = UINT64_MAX,
                                                     .first_group = first_group});
    struct run_record *run = &vector_last(&profile->runs)->record;
    const char **const texts[] = {&run->command,   &run->target,     &run->host,
                                  &run->cpu_model, &run->kernel,     &run->architecture,
                                  &run->boot_id,   &run->simulation, &run->origin};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = keep(profile, *texts[i]);
    for (struct event_record *event = run->events; event < run->events + run->event_count; event++) {
        event->name = keep(profile, event->name);
        event->cpus = keep(profile, event->cpus);
        event->generic = keep(profile, event->generic);
        event->description = keep(profile, event->description);
    }
    return (uint32_t)profile->runs.count - 1;
}

uint32_t catalog_file(struct profile *profile, const char *path, uint32_t image)
{
    if (!path)
        return NO_ID;
    const uint32_t id =
        id_map_intern(&profile->private->file_ids, text_id(profile, path), profile->files.count);
    /* A JIT or an interpreter runs anyone's code, so only the path tells whose a file of theirs is. */
    const struct profile_image *owner = &profile->images.items[image];
    const bool is_system_build = owner->is_system && !image_traits(&owner->record)->is_generated;
    if (id == profile->files.count)
        vector_push(&profile->files,
                    (struct profile_file){.path = keep(profile, path),
                                          .image = image,
                                          .is_system = is_system_build || catalog_is_system_source(path)});
    return id;
}

uint32_t catalog_function(struct profile *profile, uint32_t image, const char *name, uint64_t variant)
{
    const uint64_t name_id = name ? text_id(profile, name) : NO_ID;
    uint32_t *id = key_slot(&profile->private->function_keys, KEY(image, name_id, name ? variant : 0));
    if (*id == NO_ID) {
        *id = (uint32_t)profile->functions.count;
        vector_push(&profile->functions,
                    (struct profile_function){.name = name ? keep(profile, name) : UNKNOWN_NAME,
                                              .image = image,
                                              .file = NO_ID,
                                              .address = UINT64_MAX,
                                              .inlined = name != NULL,
                                              .unknown = !name});
    }
    return *id;
}

void catalog_free(struct profile *profile)
{
    struct profile_private *private = profile->private;
    struct key_table *const tables[] = {&private->image_keys,       &private->space_keys,
                                        &private->application_keys, &private->thread_keys,
                                        &private->process_keys,     &private->function_keys};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        interner_free(&tables[i]->keys);
        vector_free(&tables[i]->ids);
    }
    vector_each(space, &private->spaces) {
        id_map_free(&space->locations[0]);
        id_map_free(&space->locations[1]);
        id_map_free(&space->name_ids);
        vector_free(&space->names);
        id_map_free(&space->function_ids);
        vector_free(&space->functions);
    }
    vector_each(image, &profile->images)
        free((void *)image->record.contents);
    vector_each(run, &profile->runs) {
        vector_free(&run->notes);
        vector_free(&run->bursts);
    }
    objects_free(profile);
    spread_pool_free(&private->spreads);
    vector_free(&private->spaces);
    vector_free(&private->location_spaces);
    id_map_free(&private->file_ids);
    id_map_free(&private->file_by_pointer);
    interner_free(&private->texts);
    vector_free(&profile->locations);
    vector_free(&profile->functions);
    vector_free(&profile->files);
    vector_free(&profile->images);
    vector_free(&profile->applications);
    vector_free(&profile->threads);
    vector_free(&profile->processes);
    vector_free(&profile->wait_names);
    id_map_free(&profile->wait_name_ids);
    vector_free(&profile->runs);
}
