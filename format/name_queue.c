#include "format/name_queue.h"

#include "base/text.h"

/* The most offsets that may wait for a name. Any more stay unnamed. */
#define MOST_WAITING (1U << 17)

static struct naming_image *find_image(struct name_queue *queue, const struct image_record *record)
{
    vector_each(image, &queue->images)
        if (image->record.instance == record->instance && image->record.kind == record->kind &&
            strcmp(image->record.path, record->path) == 0)
            return image;
    vector_push(&queue->images, (struct naming_image){.record = *record});
    struct naming_image *image = vector_last(&queue->images);
    image->record.path = text_copy(record->path);
    image->record.runtime = text_copy(record->runtime);
    image->record.contents_size = 0;
    return image;
}

void name_queue_add(struct name_queue *queue, const struct frame *frame)
{
    struct naming_image *image = find_image(queue, frame->image);
    image->record.written = frame->image->written;
    vector_push(&image->offsets, frame->offset - frame->is_return);
    queue->waiting++;
}

static bool is_written(struct naming_image *image, uint64_t scope, const struct name_record *name)
{
    if (image->starts_scope != scope) {
        id_map_clear(&image->written_starts);
        id_map_clear(&image->written_code);
    }
    image->starts_scope = scope;
    return id_map_get(&image->written_starts, name->start) != NO_ID;
}

static void free_image(struct naming_image *image)
{
    free((char *)image->record.path);
    vector_free(&image->offsets);
    id_map_free(&image->written_starts);
    id_map_free(&image->written_code);
    free((char *)image->record.runtime);
}

void name_queue_resolve(struct name_queue *queue, const struct writer_options *options, const uint64_t *scope,
                        name_sink *sink, void *context)
{
    const bool may_wait = queue->waiting < MOST_WAITING;
    size_t images_kept = 0;
    queue->waiting = 0;
    vector_each(image, &queue->images) {
        size_t offsets_kept = 0;
        vector_each(offset, &image->offsets) {
            struct name_record name = {0};
            const enum name_answer answer =
                options->find_name(options->context, &image->record, *offset, &name);
            if (answer == NAME_LATER && may_wait)
                image->offsets.items[offsets_kept++] = *offset;
            if (answer != NAME_FOUND || is_written(image, *scope, &name))
                continue;
            if (id_map_get(&image->written_code, name.function_start) != NO_ID)
                name.code_size = 0;
            sink(context, &image->record, &name);
            if (!is_written(image, *scope, &name))
                id_map_put(&image->written_starts, name.start, 0);
            if (name.code_size)
                id_map_put(&image->written_code, name.function_start, 0);
        }
        image->offsets.count = offsets_kept;
        queue->waiting += offsets_kept;
        if (offsets_kept || (image->starts_scope == *scope && image->written_starts.count))
            queue->images.items[images_kept++] = *image;
        else
            free_image(image);
    }
    queue->images.count = images_kept;
}

void name_queue_free(struct name_queue *queue)
{
    vector_each(image, &queue->images)
        free_image(image);
    vector_free(&queue->images);
    queue->waiting = 0;
}
