/* The sheets that show a view's table. */
#include "base/text.h"
#include "profile/model/function_names.h"
#include "reporter/browse/sheet.h"
#include "reporter/views/call_graph.h"

#include <inttypes.h>

static void add_row(struct sheet *sheet, const struct row *row, bool is_nested)
{
    vector_push(&sheet->entries, (struct entry){.table_line = {row, is_nested},
                                                .self = row->self,
                                                .total = row->total,
                                                .function = row->function_profile ? row->function : NO_ID,
                                                .file = row->file_id,
                                                .line = row->line});
}

static void add_rows(struct sheet *sheet)
{
    vector_each(row, &sheet->table.rows) {
        vector_each(nested, &row->above)
            add_row(sheet, nested, true);
        if (sheet->kind == PLACE_CALLS)
            sheet->first_cursor = sheet->entries.count;
        add_row(sheet, row, false);
        vector_each(nested, &row->below)
            add_row(sheet, nested, true);
    }
}

static void append_layout(const struct layout *layout, char **line)
{
    const struct {
        bool is_set;
        const char *option;
    } flags[] = {{layout->reverse, "-r"},        {layout->debug_info, "-g"},
                 {layout->show_address, "-w"},   {layout->accumulated, "-a"},
                 {layout->intervals, "--ci"},    {layout->merge_libraries, "-m lib"},
                 {layout->global_percent, "-%"}, {layout->long_filenames, "-f"}};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].is_set)
            text_append(line, " ", "%s", flags[i].option);
    vector_each(key, &layout->sort_keys)
        text_append(line, " ", "-s %s", sort_key_names[*key]);
    if (layout->threshold >= 0)
        text_append(line, " ", "-t %g", layout->threshold);
    if (layout->limit)
        text_append(line, " ", "--limit %" PRIu64, layout->limit);
}

static char *command_of(const struct view *view, const struct layout *layout,
                        const struct profile_request *request)
{
    AUTO_FREE char *line = text_format("prep %s", view->option);
    CLEANUP(text_vector_free) text_vector words = {0};
    append_layout(layout, &line);
    text_split(line, ' ', &words);
    vector_push(&words, NULL);
    return choice_command(request, (const char *const *)words.items);
}

static void choose_layout(struct sheet *sheet, const struct place *place, const struct layout *given)
{
    sheet->layout = *given;
    sheet->layout.no_header = false;
    if (place->sorts_by_total) {
        sheet->sort_key = SORT_TOTAL;
        sheet->layout.sort_keys = (id_vector){&sheet->sort_key, 1, 0};
    }
    if (place->kind == PLACE_CALLS) {
        sheet->layout.threshold = -1;
        sheet->layout.limit = 0;
    }
}

struct error *sheet_of_view(struct sheet *sheet, const struct place *place, struct snapshot *snapshot,
                            const struct layout *layout)
{
    struct profile *profile = snapshot->profile;
    const struct view *view = place->kind == PLACE_CALLS ? &call_graph_view : place->view;
    if (view->needs_stacks && !profile->has_stacks)
        return error_new("that needs call stacks, and this recording has none. Record with prec -g");
    choose_layout(sheet, place, layout);
    table_init(&sheet->table, profile, &sheet->layout);
    sheet->has_table = true;
    if (place->kind == PLACE_CALLS) {
        const uint32_t function = place_find_function(profile, &place->function);
        if (function != NO_ID) {
            snapshot_isolate_function(snapshot, function);
            call_graph_build_entry(&sheet->table, function);
            snapshot_restore(snapshot);
        }
        if (!sheet->table.rows.count)
            return error_new("%s is on none of the chosen stacks", place->function.name);
        sheet->subject =
            text_format("Callers above, and callees below, of %s", profile_shown_name(profile, function));
    } else {
        view->build(&sheet->table);
    }
    table_fit_events(&sheet->table);
    add_rows(sheet);
    sheet->ranks_by_total = place->sorts_by_total;
    if (view == &thread_view)
        sheet->subject = text_copy("Enter shows only that thread");
    sheet->command = command_of(view, &sheet->layout, snapshot->request);
    vector_each(notice, &sheet->table.notices)
        vector_push(&sheet->notices, text_copy(*notice));
    return NULL;
}
