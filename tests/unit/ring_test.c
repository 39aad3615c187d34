/* Random recordings through writer and reader: whole, wrapped, cut, flipped, appended to and lapped. */
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "format/archive.h"
#include "format/reader.h"
#include "format/writer.h"
#include "tests/unit/support/check.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#define IMAGES 5
#define THREADS 7

typedef VECTOR(uint64_t) digests;

/* A sample is known by a digest of all that it holds. Its time is its place in the recording. */
struct maker {
    uint64_t seed;
    struct scratch file;
    struct writer *writer;
    struct image_record images[IMAGES];
    struct thread_record threads[THREADS];
    digests written;
    size_t deepest;
    unsigned names_put_off;
};

struct reading {
    size_t samples, first, last, named_frames, unnamed_frames;
    uint64_t damaged_bytes;
    bool refused, finished, wrapped, lapped, has_gap;
};

static uint64_t mix(uint64_t digest, uint64_t value)
{
    return interner_hash((uint64_t[]){digest, value}, 16);
}

static uint64_t mix_frame(uint64_t digest, const struct image_record *image, uint64_t offset, bool is_return)
{
    digest = mix(digest, interner_hash(image->path, strlen(image->path)));
    return mix(mix(mix(digest, image->identity.size + image->instance), offset), is_return);
}

static uint64_t mix_sample(const struct thread_record *thread, const struct stored_sample *row, unsigned end)
{
    const uint64_t fields[] = {
        thread->pid, thread->tid, thread->own_pid, interner_hash(thread->name, strlen(thread->name)),
        row->cpu,    row->event,  row->count,      row->weight,
        end};
    return interner_hash(fields, sizeof fields);
}

static enum name_answer find_name(void *context, const struct image_record *image, uint64_t offset,
                                  struct name_record *name)
{
    struct maker *maker = context;
    assert_string_equal(image->path, "vmlinux");
    *name = (struct name_record){offset & ~UINT64_C(0xff), 0x100, .text = "kernel_function"};
    return maker->names_put_off ? NAME_LATER : NAME_FOUND;
}

static const struct run_record two_events = {
    .start_unix_us = 1, .event_count = 2, .events = {{.name = "cycles"}, {.name = "misses"}}};

static void maker_open(struct maker *maker, bool append)
{
    expect_success(writer_open(
        maker->file.fd, &(struct writer_options){RING_LEAST_BYTES, append, find_name, .context = maker},
        &maker->writer));
    expect_success(writer_begin_run(maker->writer, &two_events));
}

static void maker_start(struct maker *maker, uint64_t seed, size_t deepest)
{
    static const char *const names[] = {"vmlinux", "/bin/a", "/lib/b.so", "/with space/c",
                                        "\xff\n",  "",       "worker"};
    *maker = (struct maker){.seed = seed, .file = scratch_new(NULL, 0), .deepest = deepest};
    for (size_t i = 0; i < IMAGES; i++)
        maker->images[i] = (struct image_record){i ? IMAGE_FILE : IMAGE_KERNEL, names[i],
                                                 .identity.size = i * 1000, .instance = seed};
    for (uint32_t i = 0; i < THREADS; i++)
        maker->threads[i] = (struct thread_record){
            100 + i / 2, 100 + i, i, 0, names[i], .application = i ? &maker->images[i % 4 + 1] : NULL};
    maker_open(maker, false);
}

static struct error *maker_add(struct maker *maker)
{
    static struct frame frames[STACK_MAX_FRAMES];
    uint64_t *seed = &maker->seed;
    const struct stored_sample row = {.cpu = (uint32_t)random_below(seed, 300) - 1,
                                      .event = random_below(seed, 2),
                                      .count = random_below(seed, 9) ? 1 : 1 + random_below(seed, GIB),
                                      .weight =
                                          random_below(seed, 9) ? 1000 : random_below(seed, UINT64_MAX)};
    const struct sample sample = {maker->written.count,
                                  &maker->threads[random_below(seed, THREADS)],
                                  row.cpu,
                                  row.event,
                                  row.count,
                                  row.weight,
                                  frames,
                                  1 + random_below(seed, maker->deepest),
                                  .end = random_below(seed, STACK_END_COUNT)};
    uint64_t digest = mix_sample(sample.thread, &row, sample.end);
    for (size_t i = 0; i < sample.frame_count; i++) {
        const bool is_common = i + 2 >= sample.frame_count;
        struct image_record *image = &maker->images[is_common ? 1 : random_below(seed, IMAGES)];
        const uint64_t base = image->kind == IMAGE_KERNEL ? 0xffffffff81000001 : 0;
        frames[i] = (struct frame){image, base + random_below(seed, is_common ? 3 : 50000), i > 0};
        digest = mix_frame(digest, image, frames[i].offset, i > 0);
    }
    vector_push(&maker->written, digest);
    return writer_add_sample(maker->writer, &sample);
}

static void maker_fill(struct maker *maker, size_t samples, uint64_t between_flushes)
{
    for (size_t i = 0; i < samples; i++) {
        expect_success(maker_add(maker));
        if (!random_below(&maker->seed, between_flushes)) {
            maker->names_put_off = !random_below(&maker->seed, 3);
            expect_success(writer_flush(maker->writer, &(struct run_status){0}));
        }
    }
}

/* Without the lock, the file is one that no recorder holds. */
static void maker_close(struct maker *maker, bool finished)
{
    maker->names_put_off = 0;
    expect_success((finished ? writer_end_run : writer_flush)(maker->writer, &(struct run_status){0}));
    expect_success(writer_close(maker->writer));
    assert_int_equal(fcntl(maker->file.fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}), 0);
}

static void maker_free(struct maker *maker)
{
    scratch_close(&maker->file);
    vector_free(&maker->written);
}

static uint64_t file_size(int fd)
{
    return (uint64_t)lseek(fd, 0, SEEK_END);
}

static void check_block(const struct maker *maker, const struct scope_decoder *scope, struct reading *reading,
                        struct id_map *kernel_frames)
{
    vector_each(row, &scope->samples) {
        uint64_t digest =
            mix_sample(&scope->threads.items[row->thread].record, row, scope->nodes.items[row->node].end);
        for (uint32_t node = row->node; node != NO_ID; node = scope->nodes.items[node].parent) {
            const struct stored_frame *frame = &scope->frames.items[scope->nodes.items[node].frame];
            digest = mix_frame(digest, &scope->images.items[frame->image], frame->offset, frame->is_return);
            if (scope->images.items[frame->image].kind == IMAGE_KERNEL)
                id_map_put(kernel_frames, (frame->offset - frame->is_return) & ~UINT64_C(0xff), 0);
        }
        assert_in_range(row->time_us, reading->samples ? reading->last + 1 : 0, maker->written.count - 1);
        assert_int_equal(digest, maker->written.items[row->time_us]);
        reading->has_gap |= reading->samples && row->time_us != reading->last + 1;
        reading->first = reading->samples++ ? reading->first : row->time_us;
        reading->last = row->time_us;
    }
}

/* Whatever has happened to the file, every sample that comes out is one that went in, and in order. */
static struct reading read_rest(const struct maker *maker, struct reader *reader, struct error *error)
{
    struct reading reading = {0};
    CLEANUP(id_map_free) struct id_map kernel_frames = {0};
    CLEANUP(id_map_free) struct id_map names = {0};
    for (bool found = true; !error && !(error = reader_next(reader, &found)) && found;) {
        check_block(maker, &reader->scope, &reading, &kernel_frames);
        vector_each(name, &reader->scope.names)
            id_map_put(&names, name->record.start, 0);
    }
    for (size_t i = 0; i < kernel_frames.capacity; i++)
        if (kernel_frames.slots[i].id != NO_ID)
            ++*(id_map_get(&names, kernel_frames.slots[i].key) == NO_ID ? &reading.unnamed_frames
                                                                        : &reading.named_frames);
    reading.refused = error != NULL;
    reading.damaged_bytes = reader->damaged_bytes;
    reading.finished = reader->finished;
    reading.wrapped = reader->index.wrapped;
    reading.lapped = reader->lapped;
    error_free(error);
    reader_close(reader);
    return reading;
}

static struct reading read_first(const struct maker *maker, uint64_t bytes)
{
    struct reader reader;
    return read_rest(maker, &reader,
                     reader_open(&reader, &(struct file_range){.fd = maker->file.fd, .size = bytes}));
}

static struct reading read_all(const struct maker *maker)
{
    return read_first(maker, file_size(maker->file.fd));
}

static void expect_newest(const struct maker *maker, struct reading reading)
{
    assert_false(reading.refused || reading.damaged_bytes || reading.has_gap);
    assert_int_equal(reading.last + 1, maker->written.count);
    assert_int_equal(reading.first > 0, reading.wrapped);
    assert_int_equal(reading.unnamed_frames, 0);
}

TEST(random_recordings_come_back_whole)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct maker maker;
        maker_start(&maker, seed, 1 + seed);
        maker_fill(&maker, 1 + seed * 150, 1 + seed * 20);
        maker_close(&maker, seed % 2);
        const struct reading reading = read_all(&maker);
        expect_newest(&maker, reading);
        assert_false(reading.wrapped);
        assert_int_equal(reading.finished, seed % 2);
        maker_free(&maker);
    }
}

TEST(a_wrapped_ring_holds_the_newest_samples_named_within_its_size)
{
    const struct {
        size_t deepest, samples;
    } shapes[] = {{4, 250000}, {30, 40000}, {STACK_MAX_FRAMES, 300}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct maker maker;
        maker_start(&maker, i, shapes[i].deepest);
        maker_fill(&maker, shapes[i].samples, shapes[i].samples / 100);
        assert_true(writer_oldest_segment(maker.writer) > 0);
        maker_close(&maker, true);
        const struct reading reading = read_all(&maker);
        expect_newest(&maker, reading);
        assert_true(reading.wrapped && reading.finished && reading.named_frames);
        assert_in_range(file_size(maker.file.fd), RING_LEAST_BYTES * 7 / 8, RING_LEAST_BYTES);
        maker_free(&maker);
    }
}

static void expect_same_or_flagged(struct reading reading, struct reading intact)
{
    if (!reading.refused && !reading.damaged_bytes && reading.finished)
        assert_int_equal(reading.samples, intact.samples);
}

TEST(a_cut_at_any_byte_leaves_the_whole_blocks_and_is_noticed)
{
    struct maker maker;
    maker_start(&maker, 1, 5);
    maker_fill(&maker, 40, 10);
    maker_close(&maker, true);
    maker_open(&maker, true);
    maker_fill(&maker, 20, 10);
    maker_close(&maker, true);
    size_t samples = 0, steps = 0;
    for (uint64_t size = 0; size < file_size(maker.file.fd); size++) {
        const struct reading reading = read_first(&maker, size);
        assert_true(reading.refused ? size < RING_HEADER_BYTES : reading.damaged_bytes > 0);
        assert_false(reading.finished || reading.has_gap || reading.first || reading.samples < samples);
        steps += reading.samples > samples;
        samples = reading.samples;
    }
    assert_true(steps >= 4);
    maker_free(&maker);
}

static void flip(int fd, uint64_t bit)
{
    uint8_t byte = 0;
    assert_int_equal(file_read_at(fd, &byte, 1, bit / 8), 1);
    byte ^= 1 << bit % 8;
    assert_int_equal(file_write_at(fd, &byte, 1, bit / 8), 0);
}

TEST(any_flipped_bit_is_noticed)
{
    for (int finished = 0; finished < 2; finished++) {
        struct maker maker;
        maker_start(&maker, 2, 3);
        maker_fill(&maker, 20, 8);
        maker_close(&maker, finished);
        for (uint64_t bit = 0; bit < 8 * file_size(maker.file.fd); bit++) {
            flip(maker.file.fd, bit);
            const struct reading reading = read_all(&maker);
            if (bit / 8 >= RING_SEAL_OFFSET && bit / 8 < RING_HEADER_BYTES)
                assert_true(reading.samples == 20 && !reading.finished);
            else
                assert_true(reading.refused || reading.damaged_bytes);
            flip(maker.file.fd, bit);
        }
        maker_free(&maker);
    }
}

TEST(damage_to_a_wrapped_ring_costs_one_segment_and_is_noticed)
{
    struct maker maker;
    maker_start(&maker, 3, 30);
    maker_fill(&maker, 30000, 200);
    maker_close(&maker, true);
    const struct reading intact = read_all(&maker);
    assert_true(intact.wrapped);
    const uint64_t size = file_size(maker.file.fd),
                   segment_bytes = (RING_LEAST_BYTES - RING_HEADER_BYTES) / 8;
    for (uint64_t round = 0; round < 24; round++) {
        const uint64_t first_block = RING_HEADER_BYTES + round * segment_bytes + 15;
        const uint64_t bit = round < 8 ? 8 * first_block : random_below(&maker.seed, 8 * size);
        flip(maker.file.fd, bit);
        const struct reading reading = read_all(&maker);
        expect_same_or_flagged(reading, intact);
        assert_true(reading.samples > intact.samples * 3 / 4);
        flip(maker.file.fd, bit);
        expect_same_or_flagged(read_first(&maker, round < 8 ? first_block - 15 : bit / 8), intact);
    }
    maker_free(&maker);
}

TEST(appending_carries_on_around_the_ring)
{
    struct maker maker;
    maker_start(&maker, 4, 30);
    for (int run = 0; run < 12; run++) {
        maker_fill(&maker, 2000, 300);
        maker_close(&maker, run % 3);
        expect_newest(&maker, read_all(&maker));
        maker_open(&maker, true);
    }
    maker_close(&maker, true);
    assert_true(read_all(&maker).wrapped);
    maker_free(&maker);
}

TEST(appending_refuses_damage_and_simulation_and_changes_nothing)
{
    struct maker maker;
    maker_start(&maker, 5, 3);
    maker_fill(&maker, 50, 10);
    maker_close(&maker, true);
    const struct writer_options options = {RING_LEAST_BYTES, .append = true};
    expect_success(writer_open(maker.file.fd, &options, &maker.writer));
    expect_failure(writer_begin_run(maker.writer, &(struct run_record){.event_count = 1,
                                                                       .events = {{.method = METHOD_EXACT}}}),
                   "cannot mix");
    expect_success(writer_close(maker.writer));
    assert_true(read_all(&maker).finished);
    flip(maker.file.fd, 8 * (file_size(maker.file.fd) - 3));
    expect_failure(writer_open(maker.file.fd, &options, &maker.writer), "damaged");
    maker_free(&maker);
}

TEST(a_simulated_recording_fails_rather_than_wrap)
{
    struct maker maker;
    maker_start(&maker, 6, 30);
    maker_close(&maker, true);
    struct run_record run = two_events;
    run.events[0].method = METHOD_EXACT;
    expect_success(
        writer_open(maker.file.fd, &(struct writer_options){.ring_bytes = RING_LEAST_BYTES}, &maker.writer));
    expect_success(writer_begin_run(maker.writer, &run));
    struct error *error = NULL;
    while (!error && maker.written.count < 100000)
        error = maker_add(&maker);
    expect_failure(error, "--ring-size");
    expect_failure(writer_close(maker.writer), "--ring-size");
    const struct reading reading = read_all(&maker);
    assert_false(reading.wrapped || reading.finished || reading.first);
    maker_free(&maker);
}

TEST(a_lapped_reader_drops_what_was_overwritten_and_says_so)
{
    struct maker maker;
    maker_start(&maker, 7, 30);
    maker_fill(&maker, 30000, 200);
    maker_close(&maker, false);
    struct reader reader;
    struct error *error =
        reader_open(&reader, &(struct file_range){.fd = maker.file.fd, .size = file_size(maker.file.fd)});
    maker_open(&maker, true);
    maker_fill(&maker, 3000, 200);
    maker_close(&maker, false);
    const struct reading reading = read_rest(&maker, &reader, error);
    assert_true(reading.lapped && reading.samples);
    assert_false(reading.has_gap || reading.damaged_bytes);
    maker_free(&maker);
}

TEST(a_copy_of_a_live_ring_leaves_out_what_was_overwritten_meanwhile)
{
    struct maker maker;
    maker_start(&maker, 7, 30);
    maker_fill(&maker, 30000, 200);
    maker_close(&maker, false);
    const struct reading before = read_all(&maker);
    CLEANUP(reader_close) struct reader first;
    expect_success(
        reader_open(&first, &(struct file_range){.fd = maker.file.fd, .size = file_size(maker.file.fd)}));
    for (bool found = true; found;)
        expect_success(reader_next(&first, &found));
    maker_open(&maker, true);
    maker_fill(&maker, 3000, 200);
    maker_close(&maker, true);

    FILE *stream = tmpfile();
    struct archive_writer out = archive_write_start(stream);
    expect_success(archive_write_live_recording(&out, "live", &first.index, first.position));
    archive_write_end(&out);
    fflush(stream);
    CLEANUP(archive_free) struct archive archive;
    expect_success(
        archive_open(&archive, &(struct file_range){.fd = fileno(stream), .size = (uint64_t)ftell(stream)}));
    struct reader reader;
    const struct reading copy =
        read_rest(&maker, &reader, reader_open(&reader, &archive.members.items[0].stored));
    assert_true(copy.samples && copy.first > before.first);
    assert_int_equal(copy.last, before.last);
    assert_false(copy.has_gap || copy.damaged_bytes || copy.finished);
    fclose(stream);
    maker_free(&maker);
}

TEST(a_file_that_is_finished_as_it_is_opened_is_whole)
{
    struct maker maker;
    maker_start(&maker, 7, 30);
    maker_fill(&maker, 400, 200);
    const struct file_range measured = {
        .fd = maker.file.fd, .size = file_size(maker.file.fd), .may_grow = true};
    maker_fill(&maker, 400, 200);
    maker_close(&maker, true);
    assert_true(file_size(maker.file.fd) > measured.size);
    struct reader reader;
    const struct reading reading = read_rest(&maker, &reader, reader_open(&reader, &measured));
    assert_true(reading.finished);
    assert_int_equal(reading.damaged_bytes, 0);
    assert_int_equal(reading.samples, 800);
    maker_free(&maker);
}

TEST(a_full_disk_keeps_what_was_written)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    struct maker maker;
    maker_start(&maker, 8, 5);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, before.rlim_max});
    size_t failures = 0;
    for (int i = 1; i <= 5000; i++) {
        struct error *errors[] = {maker_add(&maker),
                                  i % 100 ? NULL : writer_flush(maker.writer, &(struct run_status){0})};
        failures += (errors[0] != NULL) + (errors[1] != NULL);
        error_free(errors[0]);
        error_free(errors[1]);
    }
    struct error *error = writer_close(maker.writer);
    setrlimit(RLIMIT_FSIZE, &before);
    expect_failure(error, strerror(EFBIG));
    assert_true(failures <= 1);
    const struct reading reading = read_all(&maker);
    assert_true(reading.samples >= 500 && !reading.finished && !reading.damaged_bytes);
    maker_free(&maker);
}

TEST(two_writers_cannot_share_a_file)
{
    struct maker maker;
    maker_start(&maker, 9, 3);
    AUTO_CLOSE int other = open(maker.file.path, O_RDWR);
    struct writer *second;
    expect_failure(writer_open(other, &(struct writer_options){.ring_bytes = RING_LEAST_BYTES}, &second),
                   "another prec");
    maker_fill(&maker, 5, 2);
    maker_close(&maker, true);
    expect_newest(&maker, read_all(&maker));
    maker_free(&maker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_recordings_come_back_whole),
        cmocka_unit_test(a_wrapped_ring_holds_the_newest_samples_named_within_its_size),
        cmocka_unit_test(a_cut_at_any_byte_leaves_the_whole_blocks_and_is_noticed),
        cmocka_unit_test(any_flipped_bit_is_noticed),
        cmocka_unit_test(damage_to_a_wrapped_ring_costs_one_segment_and_is_noticed),
        cmocka_unit_test(appending_carries_on_around_the_ring),
        cmocka_unit_test(appending_refuses_damage_and_simulation_and_changes_nothing),
        cmocka_unit_test(a_simulated_recording_fails_rather_than_wrap),
        cmocka_unit_test(a_lapped_reader_drops_what_was_overwritten_and_says_so),
        cmocka_unit_test(a_copy_of_a_live_ring_leaves_out_what_was_overwritten_meanwhile),
        cmocka_unit_test(a_file_that_is_finished_as_it_is_opened_is_whole),
        cmocka_unit_test(a_full_disk_keeps_what_was_written),
        cmocka_unit_test(two_writers_cannot_share_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
