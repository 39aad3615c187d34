#include "annotate/sources.h"

#include "profile/load/source_files.h"

static int compare_groups(const void *left, const void *right, void *context)
{
    const struct annotation *annotation = context;
    const struct line_group *one = *(const struct line_group *const *)left;
    const struct line_group *other = *(const struct line_group *const *)right;
    const int order = amounts_order(annotation->profile, annotation_shown(annotation, one->self, one->total),
                                    annotation_shown(annotation, other->self, other->total));
    return order ? order : ORDER(one, other);
}

static void choose_lineless(struct sources *sources, const struct annotation *annotation)
{
    vector_each(group, &sources->by_function.groups)
        if (group->file == NO_ID && annotation_shown(annotation, group->self, group->total))
            vector_push(&sources->lineless, group);
    vector_sort_with(&sources->lineless, compare_groups, annotation);
}

void sources_choose(struct sources *sources, struct annotation *annotation)
{
    *sources = (struct sources){0};
    line_listing_build(&sources->by_file, annotation->profile, LINES_BY_FILE);
    line_listing_build(&sources->by_function, annotation->profile, LINES_BY_FUNCTION);
    vector_each(group, &sources->by_file.groups) {
        if (!annotation_admits(annotation, group->file, group->self, group->total))
            continue;
        if (group->file == NO_ID)
            choose_lineless(sources, annotation);
        else
            vector_push(&sources->files, group);
    }
    vector_sort_with(&sources->files, compare_groups, annotation);
    vector_each(file, &sources->files)
        profile_source(annotation->profile, (*file)->file);
    vector_each(group, &sources->by_function.groups)
        vector_each(line, &group->lines)
            id_map_intern(&sources->function_at, id_pair(group->file, line->number), group->function);
}

void sources_free(struct sources *sources)
{
    line_listing_free(&sources->by_file);
    line_listing_free(&sources->by_function);
    vector_free(&sources->files);
    vector_free(&sources->lineless);
    id_map_free(&sources->function_at);
}

bool sources_fall_short(const struct annotation *annotation, const struct line_group *file)
{
    const struct profile_file *record = &annotation->profile->files.items[file->file];
    return record->source && !record->edited &&
           vector_last(&file->lines)->number > record->source->lines.count;
}

/* Adds lines first to last, which have no counts. It skips those already added or past the end of the file.
 */
static void add_idle_lines(shown_lines *lines, const struct source *source, uint64_t first, uint64_t last)
{
    const uint64_t next = lines->count ? vector_last(lines)->number + UINT64_C(1) : 1;
    for (uint64_t number = first > next ? first : next;
         source && number <= last && number <= source->lines.count; number++)
        vector_push(lines, (struct shown_line){.number = (uint32_t)number,
                                               .text = source_line_at(source, (uint32_t)number)});
}

shown_lines sources_lines(const struct annotation *annotation, const struct line_group *file)
{
    const struct source *source = profile_source(annotation->profile, file->file);
    const uint64_t context = annotation->settings->context;
    shown_lines lines = {0};
    uint64_t reach = context == WHOLE_CONTEXT ? UINT32_MAX : 0;
    vector_each(line, &file->lines) {
        const uint64_t number = line->number;
        if (!annotation_shown(annotation, line->self, line->total))
            continue;
        if (number) {
            add_idle_lines(&lines, source, 1, reach < number ? reach : number - 1);
            add_idle_lines(&lines, source, number > context ? number - context : 1, number - 1);
            reach = number + context;
        }
        vector_push(&lines, (struct shown_line){line->number, source_line_at(source, line->number),
                                                line->self, line->total});
    }
    add_idle_lines(&lines, source, 1, reach);
    return lines;
}
