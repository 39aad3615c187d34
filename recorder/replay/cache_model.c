#include "recorder/replay/cache_model.h"

#include "base/memory.h"

#include <string.h>
#include <sys/param.h>

/* About 12 million instructions: enough to warm the caches, and for a window that can be timed. */
#define USUAL_STEPS 7000000
/* Code that repeats gets a longer burst. */
#define MOST_STEPS 10000000
/* Code that touches this many lines is slow enough to be timed well, and each line's page has to be copied.
 */
#define MOST_NEW_LINES 250000
/* Reads and writes are sampled more thinly than misses, since they are less often looked at. */
#define ACCESS_SAMPLES 512
/* The pulse is taken at this new line, by when the code is well into its data. */
#define PULSE_LINE 4096
#define SPACE_SHIFT 48
#define CODE_LINE_BYTES 64
/* A breakpoint may be set in a line of code that runs at most once in this many steps. */
#define STEPS_PER_COOL_RUN 400
#define NO_MARKER_YET ((struct window_end){.marker.hits = WINDOW_MOST_HITS + 1})

_Static_assert(MOST_STEPS / MODEL_PIECE_STEPS + 2 < MODEL_MOST_PIECES, "a burst's pieces must fit");

struct cache_model *cache_model_new(const struct replay_setup *setup)
{
    struct cache_model *model = memory_new(1, sizeof *model);
    cache_init(&model->first_level, setup->first_level);
    cache_init(&model->last_level, setup->last_level);
    call_stack_init(&model->stack);
    model->wants_calls = setup->wants_calls;
    return model;
}

void cache_model_free(struct cache_model *model)
{
    cache_free(&model->first_level);
    cache_free(&model->last_level);
    call_stack_free(&model->stack);
    free(model);
}

void cache_model_begin(struct cache_model *model, const struct replay_request *request,
                       const struct trace_block *blocks)
{
    model->blocks = blocks;
    model->fs_base = request->thread.fs_base;
    model->space = (uint64_t)(request->pid & INT16_MAX) << SPACE_SHIFT;
    model->random = request->seed;
    model->steps = model->instructions = model->string_elements = model->system_calls = model->cold_misses =
        model->new_lines = 0;
    model->candidate_count = model->piece_count = 0;
    model->piece_end = MODEL_PIECE_STEPS;
    model->most_steps = USUAL_STEPS;
    model->is_long_enough = false;
    model->on_data = model->on_code = NO_MARKER_YET;
    model->watched = (struct replay_marker){0};
    model->pulse = (struct pulse){0};
    for (struct model_counter *counter = model->counters; counter < model->counters + REPLAY_COUNTERS;
         counter++) {
        counter->countdown = counter->due = counter->interval = 1;
        counter->sample_count = 0;
    }
    cache_empty(&model->first_level);
    call_stack_begin(&model->stack);
    memset(model->touched, 0, sizeof model->touched);
    memset(model->executions, 0, sizeof model->executions);
    memset(model->heat, 0, sizeof model->heat);
}

static uint64_t next_random(struct cache_model *model)
{
    model->random = model->random * 6364136223846793005U + 1442695040888963407U;
    return model->random >> 33;
}

static struct replay_counts counts_so_far(const struct cache_model *model)
{
    struct replay_counts counts = {
        model->steps,        model->instructions,           model->string_elements,
        model->system_calls, .new_lines = model->new_lines, .cold_misses = model->cold_misses};
    for (size_t index = 0; index < REPLAY_COUNTERS; index++)
        counts.of[index] = model->counters[index].due - model->counters[index].countdown;
    return counts;
}

/* The gaps are random, so that the samples cannot fall in step with a loop. */
__attribute__((noinline)) static void draw_sample(struct cache_model *model, enum replay_counter index,
                                                  uint64_t ip, uint64_t address)
{
    struct model_counter *counter = &model->counters[index];
    const uint32_t call = model->wants_calls ? call_stack_current(&model->stack) : CALL_NONE_YET;
    counter->drawn[counter->sample_count].sample =
        (struct replay_sample){ip, address, call, .counter = (uint16_t)index};
    counter->drawn[counter->sample_count++].step = model->steps;
    if (counter->sample_count == (index <= REPLAY_WRITES ? ACCESS_SAMPLES : REPLAY_SAMPLES_PER_COUNTER)) {
        counter->sample_count /= 2;
        counter->interval *= 2;
        for (uint32_t kept = 0; kept < counter->sample_count; kept++)
            counter->drawn[kept] = counter->drawn[2 * kept + (next_random(model) & 1)];
    }
    counter->countdown = 1 + next_random(model) % (2 * counter->interval - 1);
    counter->due += counter->countdown;
}

static inline void count(struct cache_model *model, enum replay_counter reads, const struct trace_site *site,
                         uint64_t address)
{
    const enum replay_counter index = (enum replay_counter)(reads + site->is_write);
    if (--model->counters[index].countdown == 0)
        draw_sample(model, index, site->ip, address);
}

/* Whether the line was new. */
static bool touch(struct cache_model *model, uint64_t line)
{
    const uint64_t bit = (line + (line >> 21) * 0x9e3779b1U) % MODEL_TOUCHED_BITS;
    const uint8_t mask = (uint8_t)(1 << bit % 8);
    if (model->touched[bit / 8] & mask)
        return false;
    model->touched[bit / 8] |= mask;
    model->new_lines++;
    return true;
}

__attribute__((noinline)) static void miss(struct cache_model *model, const struct trace_site *site,
                                           uint64_t address, uint32_t size)
{
    const uint64_t first = address >> model->first_level.line_bits;
    if (touch(model, first) && !(site->flags & SITE_UNCOUNTABLE)) {
        if (model->on_data.marker.hits > 1)
            model->watched = (struct replay_marker){.address = address};
        if (!model->pulse.hits && model->new_lines >= PULSE_LINE)
            model->pulse.address = address;
    }
    for (uint64_t line = (address + size - 1) >> model->first_level.line_bits; line > first; line--)
        touch(model, line);
    count(model, REPLAY_L1_READ_MISSES, site, address);
    const enum cache_result result = cache_access(&model->last_level, address + model->space, size);
    if (result == CACHE_HIT)
        return;
    model->cold_misses += result == CACHE_COLD_MISS;
    count(model, REPLAY_LL_READ_MISSES, site, address);
}

static uint64_t address_of(const struct cache_model *model, const struct trace_site *site, uint64_t word)
{
    return word + (site->flags & SITE_THREAD_LOCAL ? model->fs_base : 0);
}

__attribute__((noinline)) static void hit_watched(struct cache_model *model, const struct trace_site *site)
{
    if (site->flags & SITE_UNCOUNTABLE || ++model->watched.hits > WINDOW_MOST_HITS)
        model->watched.address = 0;
    else if (model->watched.hits < model->on_data.marker.hits)
        model->on_data = (struct window_end){model->watched, counts_so_far(model)};
}

__attribute__((noinline)) static void hit_pulse(struct cache_model *model, const struct trace_site *site)
{
    pulse_note_hit(&model->pulse, model->steps);
    if (site->flags & SITE_UNCOUNTABLE)
        model->pulse.address = 0;
}

__attribute__((always_inline)) static inline void access_memory(struct cache_model *model,
                                                                const struct cache *first_level,
                                                                const struct trace_site *site,
                                                                uint64_t address, uint32_t size)
{
    if (cache_access(first_level, address, size) != CACHE_HIT)
        miss(model, site, address, size);
    count(model, REPLAY_READS, site, address);
    if (model->watched.address - address < size)
        hit_watched(model, site);
    if (model->pulse.address - address < size)
        hit_pulse(model, site);
}

/* A string counts as one access for each line's worth of bytes, as it is for a CPU. */
static void access_string(struct cache_model *model, const struct trace_block *block, const uint64_t *words)
{
    const uint64_t start = words[block->site_count - 1], end = words[block->site_count];
    const uint64_t bytes = end > start ? end - start : start - end,
                   line_size = 1U << model->first_level.line_bits;
    const uint64_t lowest = end > start ? 0 : block->sites->size - bytes;
    for (uint64_t done = 0; done < bytes; done += line_size) {
        for (size_t i = 0; i < block->site_count; i++) {
            const struct trace_site *site = &block->sites[i];
            access_memory(model, &model->first_level, site, address_of(model, site, words[i]) + lowest + done,
                          (uint32_t)MIN(line_size, bytes - done));
        }
        model->steps += block->site_count;
    }
    model->string_elements += bytes / block->sites->size;
}

static void access_lanes(struct cache_model *model, const struct trace_site *site, uint64_t base,
                         const uint64_t *words)
{
    const uint8_t *indexes = (const uint8_t *)words, *mask = (const uint8_t *)(words + TRACE_INDEX_WORDS);
    for (size_t lane = 0; lane < site->lanes; lane++) {
        const bool is_on = site->flags & SITE_MASK_IS_BITS ? mask[lane / 8] >> lane % 8 & 1
                                                           : mask[(lane + 1) * site->size - 1] >> 7;
        int32_t narrow;
        memcpy(&narrow, indexes + lane * site->index_size, sizeof narrow);
        const uint64_t index = site->index_size == sizeof narrow ? (uint64_t)(int64_t)narrow : words[lane];
        if (is_on)
            access_memory(model, &model->first_level, site, base + index * site->scale, site->size);
    }
}

static uint32_t *heat_of(struct cache_model *model, uint64_t ip)
{
    return &model->heat[ip / CODE_LINE_BYTES % MODEL_CODE_LINES];
}

static bool is_cool(struct cache_model *model, uint64_t ip)
{
    return *heat_of(model, ip) <= model->steps / STEPS_PER_COOL_RUN;
}

static inline void count_execution(struct cache_model *model, const struct trace_block *block)
{
    ++*heat_of(model, block->last_ip);
    *heat_of(model, block->first_ip) += (block->first_ip ^ block->last_ip) >= CODE_LINE_BYTES;
    if (block->branch != TRACE_NO_BRANCH && ++model->executions[block->branch] < model->on_code.marker.hits &&
        is_cool(model, block->last_ip))
        model->on_code = (struct window_end){
            {block->last_ip, model->executions[block->branch], .is_code = true}, counts_so_far(model)};
}

/* Returns the words that follow the block's. */
static inline const uint64_t *add_block(struct cache_model *model, const struct cache *first_level,
                                        const uint64_t *words)
{
    const struct trace_block *block = &model->blocks[*words++];
    model->steps += 1U + block->site_count;
    if (block->exit == BLOCK_STRING) {
        access_string(model, block, words);
        return words + block->site_count + 1;
    }
    model->instructions += block->instruction_count;
    for (const struct trace_site *site = block->sites, *end = site + block->site_count; site < end; site++) {
        const uint64_t word = *words++;
        if (site->flags & SITE_LANES) {
            access_lanes(model, site, address_of(model, site, word), words);
            words += TRACE_INDEX_WORDS + TRACE_MASK_WORDS;
        } else {
            access_memory(model, first_level, site, address_of(model, site, word), site->size);
        }
    }
    model->system_calls += block->exit == BLOCK_SYSTEM_CALL;
    count_execution(model, block);
    if (model->wants_calls && block->exit == BLOCK_CALL)
        call_stack_call(&model->stack, words[-1], block->last_ip + block->last_length);
    else if (model->wants_calls && block->exit == BLOCK_RETURN)
        call_stack_return(&model->stack, words[-1], words[0]);
    return words + (block->exit == BLOCK_RETURN);
}

/* The rest of a longer burst is of use only if first accesses still come, to mark it by. */
static bool deserves_more(const struct cache_model *model)
{
    return model->new_lines > model->progress[model->piece_count * 3 / 4].new_lines &&
           burst_window_is_repeating(model->progress, model->piece_count);
}

static void end_piece(struct cache_model *model)
{
    if (model->on_data.marker.address)
        model->candidates[model->candidate_count++] = model->on_data;
    if (model->on_code.marker.address)
        model->candidates[model->candidate_count++] = model->on_code;
    model->on_data = model->on_code = NO_MARKER_YET;
    model->progress[model->piece_count++] = counts_so_far(model);
    model->piece_end = model->steps + MODEL_PIECE_STEPS;
    if (model->steps >= model->most_steps && deserves_more(model))
        model->most_steps = MOST_STEPS;
    model->is_long_enough = model->steps >= model->most_steps || model->new_lines >= MOST_NEW_LINES;
}

bool cache_model_add(struct cache_model *model, const uint64_t *words, size_t count)
{
    const struct cache first_level = model->first_level;
    for (const uint64_t *end = words + count; words < end && !model->is_long_enough;) {
        while (words < end && model->steps < model->piece_end)
            words = add_block(model, &first_level, words);
        if (model->steps >= model->piece_end)
            end_piece(model);
    }
    return !model->is_long_enough;
}

/* A line of code may have become hot after a marker in it was offered. */
static void drop_hot_candidates(struct cache_model *model)
{
    uint32_t kept = 0;
    for (const struct window_end *end = model->candidates; end < model->candidates + model->candidate_count;
         end++)
        if (!end->marker.is_code || is_cool(model, end->marker.address))
            model->candidates[kept++] = *end;
    model->candidate_count = kept;
}

/* The count of windows if the step is in none. */
static uint16_t window_of_step(const struct replay_reply *reply, uint64_t first_step, uint64_t step)
{
    uint16_t window = 0;
    while (window < reply->window_count && step - first_step - 1 >= reply->windows[window].counts.steps)
        first_step += reply->windows[window++].counts.steps;
    return window;
}

void cache_model_finish(struct cache_model *model, struct replay_reply *reply, struct replay_sample *samples)
{
    end_piece(model);
    drop_hot_candidates(model);
    const uint64_t first_step = burst_window_choose(model->candidates, model->candidate_count,
                                                    model->progress, model->piece_count, reply);
    if (reply->window_count == 1 && reply->markers[0].hits &&
        burst_window_is_repeating(model->progress, model->piece_count))
        pulse_add_markers(&model->pulse, &model->progress[model->piece_count - 1], reply);
    for (const struct model_counter *counter = model->counters; counter < model->counters + REPLAY_COUNTERS;
         counter++) {
        for (uint32_t index = 0; index < counter->sample_count; index++) {
            struct replay_sample sample = counter->drawn[index].sample;
            sample.window = window_of_step(reply, first_step, counter->drawn[index].step);
            if (sample.window < reply->window_count)
                samples[reply->sample_count++] = sample;
        }
    }
    reply->call_count = model->stack.call_count;
}
