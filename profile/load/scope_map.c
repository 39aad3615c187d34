#include "profile/load/scope_map.h"

#include "profile/load/catalog.h"

static uint32_t map_space(struct scope_map *map, uint32_t image)
{
    uint32_t *space = &map->images.items[image].space;
    if (*space == NO_ID)
        *space = catalog_space(map->profile, map->recording, &map->scope->images.items[image]);
    return *space;
}

void scope_map_update(struct scope_map *map)
{
    const struct scope_decoder *scope = map->scope;
    struct selection *selection = &map->profile->private->selection;
    if (scope->begins_scope)
        map->images.count = map->threads.count = map->nodes.count = map->leaves.count = 0;
    while (map->images.count < scope->images.count) {
        const struct image_record *image = &scope->images.items[map->images.count];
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
    while (map->nodes.count < scope->nodes.count) {
        vector_push(&map->nodes, NO_ID);
        vector_push(&map->leaves, NO_ID);
    }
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

static uint32_t add_node(struct scope_map *map, const struct stored_node *stored, uint32_t parent)
{
    struct profile *profile = map->profile;
    const struct stored_frame *frame = &map->scope->frames.items[stored->frame];
    const uint32_t location =
        catalog_location(profile, map_space(map, frame->image), frame->offset, frame->is_return);
    const uint32_t beyond = parent == NO_ID ? stored->end : parent + STACK_END_COUNT;
    const uint32_t id = id_map_intern(&map->node_ids, id_pair(beyond, location), profile->nodes.count);
    if (id == profile->nodes.count)
        vector_push(&profile->nodes, (struct stack_node){location, parent, stored->end});
    return id;
}

static uint32_t add_stack(struct scope_map *map, uint32_t node)
{
    const struct stored_node *stored = map->scope->nodes.items;
    for (; node != NO_ID && map->nodes.items[node] == NO_ID; node = stored[node].parent)
        vector_push(&map->path, node);
    uint32_t mapped = node == NO_ID ? NO_ID : map->nodes.items[node];
    while (map->path.count) {
        node = map->path.items[--map->path.count];
        mapped = map->nodes.items[node] = add_node(map, &stored[node], mapped);
    }
    return mapped;
}

static uint32_t leaf_image(const struct scope_decoder *scope, uint32_t node)
{
    return scope->frames.items[scope->nodes.items[node].frame].image;
}

uint32_t scope_map_leaf(struct scope_map *map, uint32_t node)
{
    uint32_t *leaf = &map->leaves.items[node];
    if (*leaf != NO_ID)
        return *leaf;
    if (!map->images.items[leaf_image(map->scope, node)].takes_leaves)
        *leaf = NOT_SELECTED;
    else if (map->profile->request->keep & KEEP_STACKS)
        *leaf = add_stack(map, node);
    else
        *leaf = add_node(map, &map->scope->nodes.items[node], NO_ID);
    return *leaf;
}

bool scope_map_takes_dependent(const struct scope_map *map, const struct stored_sample *sample)
{
    const struct image_record *images = map->scope->images.items;
    const uint32_t application = map->scope->threads.items[sample->thread].links.application;
    return selection_takes_dependent(&map->profile->private->selection,
                                     application == NO_ID ? NULL : &images[application],
                                     &images[leaf_image(map->scope, sample->node)]);
}

void scope_map_free(struct scope_map *map)
{
    vector_free(&map->images);
    vector_free(&map->threads);
    vector_free(&map->nodes);
    vector_free(&map->leaves);
    vector_free(&map->path);
    id_map_free(&map->node_ids);
}
