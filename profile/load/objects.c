#include "profile/load/objects.h"

#include "base/text.h"
#include "profile/load/private.h"
#include "profile/model/function_names.h"
#include "profile/narrow/allocation_site.h"
#include "symbols/demangle.h"

#include <inttypes.h>

uint32_t objects_add(struct profile *profile, const struct object_record *record, const uint32_t *locations)
{
    struct object_catalog *catalog = &profile->private->objects;
    struct interner *texts = &profile->private->texts;
    const uint64_t key[] = {record->kind, interner_add_text(texts, record->name),
                            interner_add_text(texts, record->image_path), record->size,
                            interner_hash(locations, record->frame_count * sizeof *locations)};
    const uint32_t id = interner_add(&catalog->keys, key, sizeof key);
    if (id < profile->objects.count)
        return id;
    vector_push(&profile->objects, (struct profile_object){record->kind, interner_keep(texts, record->name),
                                                           interner_keep(texts, record->image_path),
                                                           record->size, NO_ID, NO_ID});
    vector_resize(&catalog->stacks, profile->objects.count);
    for (size_t i = 0; i < record->frame_count; i++)
        vector_push(&catalog->stacks.items[id], locations[i]);
    return id;
}

uint32_t objects_add_access(struct profile *profile, uint32_t object, const struct stored_extras *extras)
{
    const bool has_offset = profile->request->keep & KEEP_OFFSETS && object != NO_ID;
    const struct profile_access access = {has_offset ? extras->offset : 0, object, extras->latency_cycles,
                                          extras->level, has_offset};
    struct object_catalog *catalog = &profile->private->objects;
    if (profile->accesses.count &&
        !memcmp(&profile->accesses.items[catalog->last_access], &access, sizeof access))
        return catalog->last_access;
    catalog->last_access = interner_add(&catalog->accesses, &access, sizeof access);
    if (catalog->last_access == profile->accesses.count)
        vector_push(&profile->accesses, access);
    return catalog->last_access;
}

static char *name_of_call(const struct profile *profile, uint32_t id)
{
    const struct position *position = &profile->positions.items[id];
    if (position->line)
        return text_format("%s:%" PRIu32, text_basename(profile->files.items[position->file].path),
                           position->line);
    const struct profile_function *function = &profile->functions.items[position->function];
    return text_copy(strcmp(function->name, UNKNOWN_NAME) == 0
                         ? profile->images.items[function->image].name
                         : profile_qualified_name(profile, position->function));
}

static char *name_of_heap(const struct profile *profile, const struct profile_object *object)
{
    if (object->call == NO_ID)
        return text_copy("[heap]");
    char *name = name_of_call(profile, object->call);
    AUTO_FREE char *caller = object->caller == NO_ID ? NULL : name_of_call(profile, object->caller);
    if (caller)
        text_append(&name, " < ", "%s", caller);
    return name;
}

/* gcc numbers a function's static variables, as in buffer.0, and the number changes from build to build. */
static char *name_of_global(const struct profile *profile, const struct profile_object *object)
{
    if (!*object->name)
        return text_format("[data of %s]", text_basename(object->image_path));
    AUTO_FREE char *symbol = text_copy(object->name);
    char *dot = strrchr(symbol, '.');
    if (dot && dot > symbol && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
    return demangle(symbol, profile->request->demangling);
}

static char *name_of(const struct profile *profile, const struct profile_object *object)
{
    switch (object->kind) {
    case OBJECT_GLOBAL:
        return name_of_global(profile, object);
    case OBJECT_HEAP:
        return name_of_heap(profile, object);
    case OBJECT_STACK:
        return *object->name ? text_format("[stack of %s]", object->name) : text_copy("[stack]");
    case OBJECT_FILE:
        return text_copy(object->name);
    case OBJECT_ANONYMOUS:
        return text_copy(*object->name ? object->name : "[anonymous]");
    case OBJECT_KERNEL:
        return text_copy("[kernel]");
    default:
        return text_copy(UNKNOWN_NAME);
    }
}

void objects_name(struct profile *profile)
{
    if (!profile->objects.count)
        return;
    struct interner *texts = &profile->private->texts;
    AUTO_FREE struct allocation_site *sites =
        allocation_sites_find(profile, profile->private->objects.stacks.items);
    AUTO_FREE uint32_t *merged = memory_new(profile->objects.count, sizeof *merged);
    CLEANUP(interner_free) struct interner keys = {0};
    const size_t count = profile->objects.count;
    profile->objects.count = 0;
    for (size_t id = 0; id < count; id++) {
        struct profile_object object = profile->objects.items[id];
        object.call = sites[id].call;
        object.caller = sites[id].caller;
        AUTO_FREE char *name = name_of(profile, &object);
        object.name = interner_keep(texts, name);
        const uint64_t key[] = {object.kind, (uintptr_t)object.name, (uintptr_t)object.image_path,
                                object.size,
                                object.call == NO_ID ? NO_ID : profile->positions.items[object.call].file};
        merged[id] = interner_add(&keys, key, sizeof key);
        if (merged[id] == profile->objects.count)
            profile->objects.items[profile->objects.count++] = object;
    }
    vector_each(access, &profile->accesses)
        access->object = access->object == NO_ID ? NO_ID : merged[access->object];
}

void objects_free(struct profile *profile)
{
    struct object_catalog *catalog = &profile->private->objects;
    interner_free(&catalog->keys);
    interner_free(&catalog->accesses);
    vector_each(stack, &catalog->stacks)
        vector_free(stack);
    vector_free(&catalog->stacks);
    vector_free(&profile->objects);
    vector_free(&profile->accesses);
}
