#include "recorder/output/recording.h"

#include "base/text.h"
#include "recorder/output/keeper.h"

#include <errno.h>

static enum name_answer find_name(void *context, const struct image_record *image, uint64_t offset,
                                  struct name_record *name)
{
    struct recording *recording = context;
    if (image->kind == IMAGE_SCRIPT)
        return script_lines_find_name(recording->script_lines, offset, name);
    if (recording->foreign_kernel && image_traits(image)->is_kernel)
        return recording->foreign_kernel->find_name(recording->foreign_kernel, image, offset, name);
    return image->kind == IMAGE_JIT ? jits_find_name(&recording->jits, image, offset, name)
                                    : kernel_find_name(recording->kernel, image, offset, name);
}

static void note_use(void *context, const struct image_record *image, uint64_t segment)
{
    const struct recording *recording = context;
    if (recording->keeper)
        keeper_note_use(recording->keeper, image, segment);
}

static struct error *about_file(const struct recording *recording, struct error *error)
{
    return error_prefix(error, "cannot record to %s", recording->session.path);
}

struct error *recording_open(struct recording *recording, const struct recording_options *options)
{
    *recording = (struct recording){.host = options->host,
                                    .images_bytes = options->images_bytes,
                                    .images.host = options->host,
                                    .kernel = kernel_new(options->host),
                                    .script_lines = script_lines_new(),
                                    .jits.host = options->host};
    TRY(about_file(recording, session_open(&recording->session, &options->session)));
    if (options->vmlinux)
        TRY(kernel_use_file(recording->kernel, options->vmlinux));
    const struct writer_options writer_options = {.ring_bytes = options->ring_bytes,
                                                  .append = recording->session.is_appending,
                                                  .find_name = find_name,
                                                  .image_used = note_use,
                                                  .context = recording};
    TRY(about_file(recording, writer_open(recording->session.fd, &writer_options, &recording->writer)));
    return about_file(recording, writer_check_method(recording->writer, options->method));
}

struct error *recording_close(struct recording *recording)
{
    struct error *error = about_file(recording, writer_close(recording->writer));
    keeper_free(recording->keeper);
    images_free(&recording->images);
    jits_free(&recording->jits);
    script_lines_free(recording->script_lines);
    kernel_free(recording->kernel);
    session_close(&recording->session);
    return error;
}

struct error *recording_begin_run(struct recording *recording, const struct run_record *run)
{
    struct session *session = &recording->session;
    TRY(about_file(recording, writer_begin_run(recording->writer, run)));
    TRY(about_file(recording, session_commit(session)));
    if (!recording->keeper)
        recording->keeper =
            keeper_new(recording->host, session->folder_fd, session->images_name, recording->images_bytes);
    return NULL;
}

struct image_record *recording_image(struct recording *recording, const char *path)
{
    struct image *image = images_pin(&recording->images, path);
    recording_keep(recording, image);
    return &image->record;
}

void recording_keep(struct recording *recording, struct image *image)
{
    if (image->is_sampled || !recording->keeper)
        return;
    image->is_sampled = true;
    if (image_fd(image) >= 0)
        image->is_left_in_place = !keeper_want(recording->keeper, &image->record, image->fd, image->pid);
    else if (image->errnum == EMFILE || image->errnum == ENFILE)
        writer_add_note(recording->writer, "Some binaries could not be opened: too many open files (EMFILE). "
                                           "Raise the hard limit, ulimit -Hn, and record again.");
}

static void add_notes(struct recording *recording)
{
    CLEANUP(text_vector_free) text_vector notes = {0};
    keeper_take_notes(recording->keeper, &notes);
    vector_push(&notes, jits_refusal(&recording->jits));
    vector_each(note, &notes)
        if (*note)
            writer_add_note(recording->writer, *note);
    if (kernel_is_hidden(recording->kernel))
        writer_add_note(recording->writer, "Kernel functions have no names, because /proc/kallsyms hid their "
                                           "addresses. Record as root, with kernel.kptr_restrict at 0 or 1.");
}

struct error *recording_flush(struct recording *recording, const struct run_status *status, bool is_last)
{
    if (is_last) {
        /* A package may have been upgraded since its binary was last sampled. */
        vector_each(image, &recording->images.all)
            if ((*image)->is_left_in_place)
                recording_keep(recording, *image);
        keeper_wait(recording->keeper);
        kernel_await_names(recording->kernel);
        jits_finish(&recording->jits);
    }
    add_notes(recording);
    return about_file(recording, is_last ? writer_end_run(recording->writer, status)
                                         : writer_flush(recording->writer, status));
}

void recording_sweep(struct recording *recording)
{
    vector_each(image, &recording->images.all)
        if ((*image)->is_left_in_place && !(*image)->is_marked)
            recording_keep(recording, *image);
    images_sweep(&recording->images);
    jits_sweep(&recording->jits);
    kernel_expire(recording->kernel);
    keeper_evict(recording->keeper, writer_oldest_segment(recording->writer));
}
