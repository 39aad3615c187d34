#include "annotate/functions.h"

#include "profile/load/source_files.h"

static int compare_functions(const void *left, const void *right, void *context)
{
    const struct annotation *annotation = context;
    const struct tally_row *one = tally_find(&annotation->functions, *(const uint32_t *)left);
    const struct tally_row *other = tally_find(&annotation->functions, *(const uint32_t *)right);
    const int order = amounts_order(annotation->profile, annotation_shown(annotation, one->self, one->total),
                                    annotation_shown(annotation, other->self, other->total));
    return order ? order : ORDER(one, other);
}

static bool has_counts(const struct annotation *annotation, const struct instruction *instruction)
{
    return annotation_shown(annotation, instruction->self, instruction->total) != NULL;
}

/* Keeps the instructions that are near one with counts, with no gap between the two. */
static void cut_to_context(struct function_listing *listing, const struct annotation *annotation)
{
    struct instruction *instructions = listing->instructions.items;
    const size_t count = listing->instructions.count, context = annotation->settings->context;
    AUTO_FREE bool *near = memory_new(count + 1, sizeof *near);
    for (size_t i = 0; i < count; i++) {
        if (!has_counts(annotation, &instructions[i]))
            continue;
        near[i] = true;
        for (size_t at = i; at && i - at < context && !instructions[at].after_gap && !near[at - 1]; at--)
            near[at - 1] = true;
        for (size_t at = i + 1; at < count && at - i <= context && !instructions[at].after_gap &&
                                !has_counts(annotation, &instructions[at]);
             at++)
            near[at] = true;
    }
    listing->instructions.count = 0;
    for (size_t i = 0; i < count; i++) {
        instructions[i].after_gap |= i && !near[i - 1];
        if (near[i])
            instructions[listing->instructions.count++] = instructions[i];
    }
}

static void add_sources(struct functions *functions, struct profile *profile)
{
    line_listing_build(&functions->lines, profile, LINES_BY_FUNCTION);
    for (uint32_t i = 0; i < functions->lines.groups.count; i++) {
        const struct line_group *group = &functions->lines.groups.items[i];
        id_map_put(&functions->groups, id_pair(group->function, group->file), i);
    }
    vector_each(listing, &functions->assembly.functions)
        vector_each(instruction, &listing->instructions)
            if (!instruction->foreign && instruction->position.file != NO_ID)
                profile_source(profile, instruction->position.file);
}

void functions_choose(struct functions *functions, struct annotation *annotation)
{
    *functions = (struct functions){0};
    const struct annotate_settings *settings = annotation->settings;
    struct profile *profile = annotation->profile;
    CLEANUP(id_vector_free) id_vector chosen = {0};
    vector_each(row, &annotation->functions.rows)
        if (annotation_admits(annotation, profile->functions.items[row->key].file, row->self, row->total))
            vector_push(&chosen, (uint32_t)row->key);
    vector_sort_with(&chosen, compare_functions, annotation);
    assembly_build(&functions->assembly, profile, &settings->objdump, chosen.items, chosen.count);
    if (settings->context != WHOLE_CONTEXT) {
        vector_each(listing, &functions->assembly.functions)
            cut_to_context(listing, annotation);
    }
    if (settings->source)
        add_sources(functions, profile);
}

void functions_free(struct functions *functions)
{
    assembly_free(&functions->assembly);
    line_listing_free(&functions->lines);
    id_map_free(&functions->groups);
}

const struct counted_line *functions_line(const struct functions *functions, const struct position *position)
{
    const uint32_t group = id_map_get(&functions->groups, id_pair(position->function, position->file));
    return group == NO_ID ? NULL : line_group_find(&functions->lines.groups.items[group], position->line);
}
