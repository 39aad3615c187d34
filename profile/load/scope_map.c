#include "profile/load/scope_map.h"

#include "profile/load/catalog.h"

static uint32_t map_space(struct scope_map *map, uint32_t image)
{
    uint32_t *space = &map->images.items[image].space;
    if (*space == NO_ID)
        *space = catalog_space(map->profile, map->recording, &map->scope->images.items[image]);
    return *space;
}

static const struct stored_frame *frame_of(const struct scope_decoder *scope, uint32_t node)
{
    return &scope->frames.items[scope->nodes.items[node].frame];
}

static const struct image_record *image_of(const struct scope_decoder *scope, uint32_t node)
{
    return &scope->images.items[frame_of(scope, node)->image];
}

/* A parent comes before its child, so each node's facts follow from its parent's. */
static void describe_stacks(struct scope_map *map)
{
    const struct scope_decoder *scope = map->scope;
    for (uint32_t node = (uint32_t)map->script_frames.count; map->has_scripts && node < scope->nodes.count;
         node++) {
        const uint32_t parent = scope->nodes.items[node].parent;
        uint8_t frames = parent == NO_ID ? SCRIPT_NONE : map->script_frames.items[parent];
        if (image_traits(image_of(scope, node))->is_script)
            frames = frame_of(scope, node)->offset == SCRIPT_UNREAD_OFFSET ? SCRIPT_UNREAD : SCRIPT_READ;
        vector_push(&map->script_frames, frames);
    }
    const bool has_idle = map->profile->private->idle.keys.count;
    for (uint32_t node = (uint32_t)map->signatures.count; has_idle && node < scope->nodes.count; node++) {
        const uint32_t parent = scope->nodes.items[node].parent;
        const uint64_t signature = idle_stack_signature(parent == NO_ID ? 0 : map->signatures.items[parent],
                                                        frame_of(scope, node)->offset);
        vector_push(&map->signatures, signature);
    }
}

static uint32_t add_object(struct scope_map *map, const struct stored_object *stored)
{
    uint32_t locations[OBJECT_MAX_FRAMES] = {0};
    for (size_t i = 0; i < stored->record.frame_count; i++) {
        const struct stored_frame *frame = &map->scope->object_frames.items[stored->first_frame + i];
        locations[i] =
            catalog_location(map->profile, map_space(map, frame->image), frame->offset, frame->is_return);
    }
    return objects_add(map->profile, &stored->record, locations);
}

static void extend_unknown(id_vector *ids, size_t count)
{
    vector_reserve(ids, count);
    memset(ids->items + ids->count, 0xff, (count - ids->count) * sizeof *ids->items);
    ids->count = count;
}

void scope_map_update(struct scope_map *map)
{
    const struct scope_decoder *scope = map->scope;
    struct selection *selection = &map->profile->private->selection;
    if (scope->begins_scope) {
        map->images.count = map->threads.count = map->nodes.count = map->leaves.count = 0;
        map->script_frames.count = map->signatures.count = map->objects.count = map->frames.count = 0;
        map->has_scripts = false;
    }
    while (map->images.count < scope->images.count) {
        const struct image_record *image = &scope->images.items[map->images.count];
        map->has_scripts |= image_traits(image)->is_script;
        vector_push(&map->images, (struct mapped_image){NO_ID, selection_takes_leaf(selection, image)});
    }
    while (map->threads.count < scope->threads.count) {
        const struct stored_thread *thread = &scope->threads.items[map->threads.count];
        const struct image_record *application =
            thread->links.application == NO_ID ? NULL : &scope->images.items[thread->links.application];
        const bool is_idle = thread->record.flags & THREAD_IDLE;
        vector_push(&map->threads,
                    (struct mapped_thread){
                        !is_idle && selection_takes_thread(selection, &thread->record, application), is_idle,
                        NO_ID, NO_ID, NO_ID});
    }
    extend_unknown(&map->frames, scope->frames.count);
    extend_unknown(&map->nodes, scope->nodes.count);
    extend_unknown(&map->leaves, scope->nodes.count);
    /* An object's name depends on the others, so all are taken in, whether or not their samples are selected.
     */
    while (map->profile->request->keep & KEEP_DATA && map->objects.count < scope->objects.count)
        vector_push(&map->objects, add_object(map, &scope->objects.items[map->objects.count]));
    describe_stacks(map);
    vector_each(name, &scope->names)
        catalog_name(map->profile, map_space(map, name->image), &name->record);
    if (map->profile->request->keep & KEEP_THREADS)
        vector_each(process, &scope->processes)
            catalog_process(map->profile, map->run, process);
}

void scope_map_thread(struct scope_map *map, uint32_t thread)
{
    struct profile *profile = map->profile;
    const struct stored_thread *stored = &map->scope->threads.items[thread];
    struct mapped_thread *mapped = &map->threads.items[thread];
    uint32_t image = NO_ID;
    if (stored->links.application != NO_ID) {
        const uint32_t space = map_space(map, stored->links.application);
        image = profile->private->spaces.items[space].image;
    }
    mapped->application = catalog_application(profile, image, &stored->record);
    if (profile->request->keep & KEEP_THREADS)
        mapped->thread = catalog_thread(profile, map->run, mapped->application, stored);
}

static uint32_t map_frame(struct scope_map *map, uint32_t id)
{
    const struct stored_frame *frame = &map->scope->frames.items[id];
    if (map->frames.items[id] == NO_ID)
        map->frames.items[id] =
            catalog_location(map->profile, map_space(map, frame->image), frame->offset, frame->is_return);
    return map->frames.items[id];
}

static uint32_t add_node(struct scope_map *map, const struct stored_node *stored, uint32_t parent)
{
    struct profile *profile = map->profile;
    const struct stack_node node = {map_frame(map, stored->frame), parent, stored->end};
    const bool is_next =
        parent != NO_ID && (parent + 1 == profile->nodes.count || scope_map_follows_parent(map, &node));
    const uint32_t id =
        is_next ? parent + 1 : id_map_intern(&map->node_ids, scope_map_node_key(&node), profile->nodes.count);
    if (id == profile->nodes.count)
        vector_push(&profile->nodes, node);
    return id;
}

static bool is_hidden(const struct scope_map *map, uint32_t node)
{
    return map->has_scripts && map->profile->request->hides_script_frames &&
           image_traits(image_of(map->scope, node))->is_script;
}

static uint32_t add_stack(struct scope_map *map, uint32_t node)
{
    const struct stored_node *stored = map->scope->nodes.items;
    for (; node != NO_ID && map->nodes.items[node] == NO_ID; node = stored[node].parent)
        vector_push(&map->path, node);
    uint32_t mapped = node == NO_ID ? NO_ID : map->nodes.items[node];
    while (map->path.count) {
        node = map->path.items[--map->path.count];
        const bool is_only_frame = mapped == NO_ID && !map->path.count;
        if (is_only_frame || !is_hidden(map, node))
            mapped = add_node(map, &stored[node], mapped);
        map->nodes.items[node] = mapped;
    }
    return mapped;
}

static uint32_t visible_leaf(const struct scope_map *map, uint32_t node)
{
    while (is_hidden(map, node) && map->scope->nodes.items[node].parent != NO_ID)
        node = map->scope->nodes.items[node].parent;
    return node;
}

uint32_t scope_map_leaf(struct scope_map *map, uint32_t node)
{
    uint32_t *leaf = &map->leaves.items[node];
    if (*leaf != NO_ID)
        return *leaf;
    node = visible_leaf(map, node);
    const struct stored_frame *frame = frame_of(map->scope, node);
    if (!map->images.items[frame->image].takes_leaves ||
        !selection_takes_state(&map->profile->private->selection, image_of(map->scope, node), frame->offset))
        *leaf = NOT_SELECTED;
    else if (map->profile->request->keep & KEEP_STACKS)
        *leaf = add_stack(map, node);
    else
        *leaf = add_node(map, &map->scope->nodes.items[node], NO_ID);
    return *leaf;
}

uint32_t scope_map_access(struct scope_map *map, const struct stored_sample *sample)
{
    const struct stored_extras extras = scope_extras(map->scope, sample);
    return objects_add_access(map->profile,
                              extras.object == NO_ID ? NO_ID : map->objects.items[extras.object], &extras);
}

bool scope_map_is_set_apart(const struct scope_map *map, const struct stored_sample *sample)
{
    const struct scope_decoder *scope = map->scope;
    if (!image_traits(image_of(scope, sample->node))->is_wait)
        return false;
    const uint32_t callers = scope->nodes.items[sample->node].parent;
    const struct idle_question question = {map->recording, scope->run_number,
                                           scope->threads.items[sample->thread].record.tid,
                                           wait_from_offset(frame_of(scope, sample->node)->offset).state,
                                           callers == NO_ID ? 0 : map->signatures.items[callers]};
    return idle_filter_sets_apart(&map->profile->private->idle, question);
}

bool scope_map_takes_dependent(const struct scope_map *map, const struct stored_sample *sample)
{
    const struct image_record *images = map->scope->images.items;
    const uint32_t application = map->scope->threads.items[sample->thread].links.application;
    return selection_takes_dependent(&map->profile->private->selection,
                                     application == NO_ID ? NULL : &images[application],
                                     image_of(map->scope, visible_leaf(map, sample->node)));
}

void scope_map_free(struct scope_map *map)
{
    vector_free(&map->images);
    vector_free(&map->threads);
    vector_free(&map->frames);
    vector_free(&map->nodes);
    vector_free(&map->leaves);
    vector_free(&map->objects);
    vector_free(&map->path);
    vector_free(&map->script_frames);
    vector_free(&map->signatures);
    id_map_free(&map->node_ids);
}
