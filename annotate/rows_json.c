#include "annotate/rows_json.h"

#include "profile/model/function_names.h"
#include "profile/quality/heading.h"

#include <inttypes.h>

#define RATIO_DECIMALS 4

/* self and total are NULL on an idle row. */
static void write_counts(struct json *json, const struct annotation *annotation, const struct amount *self,
                         const struct amount *total)
{
    static const struct amount none[PROFILE_MAX_EVENTS];
    const struct amount *shown = annotation_shown(annotation, self, total);
    heading_json_amounts(json, annotation->profile, "", shown ? shown : none);
    if (annotation->settings->total)
        heading_json_amounts(json, annotation->profile, "self_", self ? self : none);
    vector_each(column, &annotation->margin.derived)
        json_real(json, column->key, derived_value(column, shown ? shown : none), RATIO_DECIMALS);
}

static void write_line_text(struct json *json, const char *key, const struct source_line *text)
{
    if (text)
        json_bytes(json, key, text->bytes, text->size);
    else
        json_text(json, key, NULL);
}

static void write_place(struct json *json, const struct profile *profile, uint32_t file, uint32_t line)
{
    json_text(json, "file", file == NO_ID ? NULL : profile->files.items[file].path);
    json_unsigned(json, "line", line);
}

static void write_function(struct json *json, const struct profile *profile, uint32_t id)
{
    const struct profile_function *function = &profile->functions.items[id];
    json_text(json, "symbol", function->name);
    json_text(json, "short_symbol", profile_short_name(profile, id));
    json_text(json, "image", profile->images.items[function->image].name);
}

static void write_file(struct json *json, const struct annotation *annotation, const struct sources *sources,
                       const struct line_group *file)
{
    shown_lines lines = sources_lines(annotation, file);
    vector_each(line, &lines) {
        json_object_begin(json, NULL);
        write_place(json, annotation->profile, file->file, line->number);
        write_line_text(json, "text", line->text);
        if (line->self)
            write_function(json, annotation->profile,
                           id_map_get(&sources->function_at, id_pair(file->file, line->number)));
        write_counts(json, annotation, line->self, line->total);
        json_object_end(json);
    }
    vector_free(&lines);
}

/* The row of a line within one function. */
static void write_line(struct json *json, const struct annotation *annotation, const struct line_group *group,
                       const struct counted_line *line)
{
    const struct profile *profile = annotation->profile;
    const struct source *source = group->file == NO_ID ? NULL : profile->files.items[group->file].source;
    json_object_begin(json, NULL);
    write_place(json, profile, group->file, line->number);
    write_line_text(json, "text", source_line_at(source, line->number));
    write_function(json, profile, group->function);
    write_counts(json, annotation, line->self, line->total);
    json_object_end(json);
}

void rows_json_sources(struct json *json, const struct annotation *annotation, const struct sources *sources)
{
    json_array_begin(json, "rows");
    vector_each(file, &sources->files)
        write_file(json, annotation, sources, *file);
    vector_each(group, &sources->lineless)
        write_line(json, annotation, *group, (*group)->lines.items);
    json_array_end(json);
}

static void write_address(struct json *json, const char *key, uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    json_text(json, key, text);
}

static void write_instruction(struct json *json, const struct annotation *annotation,
                              const struct function_listing *listing, const struct instruction *instruction)
{
    json_object_begin(json, NULL);
    write_function(json, annotation->profile, listing->function);
    write_address(json, "address", instruction->address);
    json_text(json, "text", instruction->text);
    if (!instruction->text)
        json_text(json, "no_code", listing->no_code);
    if (instruction->target)
        write_address(json, "target", instruction->target);
    write_place(json, annotation->profile, instruction->position.file, instruction->position.line);
    write_counts(json, annotation, instruction->self, instruction->total);
    json_object_end(json);
}

static void write_function_lines(struct json *json, const struct annotation *annotation,
                                 const struct functions *functions)
{
    CLEANUP(id_map_free) struct id_map listed = {0};
    vector_each(listing, &functions->assembly.functions)
        id_map_put(&listed, listing->function, 0);
    json_array_begin(json, "lines");
    vector_each(group, &functions->lines.groups)
        vector_each(line, &group->lines)
            if (id_map_get(&listed, group->function) != NO_ID &&
                annotation_shown(annotation, line->self, line->total))
                write_line(json, annotation, group, line);
    json_array_end(json);
}

void rows_json_functions(struct json *json, const struct annotation *annotation,
                         const struct functions *functions)
{
    json_array_begin(json, "rows");
    vector_each(listing, &functions->assembly.functions)
        vector_each(instruction, &listing->instructions)
            if (!instruction->foreign)
                write_instruction(json, annotation, listing, instruction);
    json_array_end(json);
    if (annotation->settings->source)
        write_function_lines(json, annotation, functions);
}
