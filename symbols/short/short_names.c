#include "symbols/short/short_names.h"

#include "base/interner.h"
#include "base/text.h"
#include "symbols/short/outline.h"

/* Each round puts back one detail. Names that are still alike after so many are given in full. */
#define MOST_ROUNDS 24

/* A name that so far has the same short name as a different one. */
struct rival {
    struct name_to_shorten *subject;
    struct outline outline;
    name_details left_out;
};
typedef VECTOR(struct rival) rival_vector;

/* What showing the detail at one place would do for a group of rivals. */
struct option {
    struct name_detail detail;
    size_t holders;     /* the rivals that have a detail there */
    size_t short_texts; /* how many different texts it would show */
    size_t full_texts;  /* the same, if all details within it were shown too */
    size_t bytes;       /* of those full texts */
};

static bool is_new(struct id_map *seen, uint64_t key, const char *text, size_t size)
{
    const size_t known = seen->count;
    return id_map_intern(seen, key ^ interner_hash(text, size), known) == known;
}

/* An option that tells more names apart at once is better, and otherwise a shorter one. */
static bool is_better(const struct option *option, const struct option *best)
{
    if (best->full_texts && option->detail.is_last_resort != best->detail.is_last_resort)
        return best->detail.is_last_resort;
    if (option->short_texts != best->short_texts)
        return option->short_texts > best->short_texts;
    if (option->full_texts != best->full_texts)
        return option->full_texts > best->full_texts;
    return option->bytes != best->bytes ? option->bytes < best->bytes : option->detail.key < best->detail.key;
}

/* Chooses the detail to put back into rivals that are written alike. False if none would help. */
static bool choose_detail(const struct rival *rivals, size_t count, struct name_detail *chosen)
{
    VECTOR(struct option) options = {0};
    vector_reserve(&options, rivals->left_out.count);
    CLEANUP(id_map_free) struct id_map by_key = {0};
    CLEANUP(id_map_free) struct id_map short_texts = {0};
    CLEANUP(id_map_free) struct id_map full_texts = {0};
    for (const struct rival *rival = rivals; rival < rivals + count; rival++) {
        vector_each(detail, &rival->left_out) {
            const uint32_t id = id_map_intern(&by_key, detail->key, options.count);
            if (id == options.count)
                vector_push(&options, (struct option){.detail = *detail});
            struct option *option = &options.items[id];
            option->holders++;
            if (!is_new(&full_texts, detail->key, rival->outline.name + detail->start,
                        detail->end - detail->start))
                continue;
            AUTO_FREE char *text = outline_write_detail(&rival->outline, detail);
            option->full_texts++;
            option->short_texts += is_new(&short_texts, detail->key, text, strlen(text));
            option->bytes += detail->end - detail->start;
        }
    }
    struct option best = {0};
    vector_each(option, &options) {
        /* To lack the detail is one more way to differ. */
        option->short_texts += option->holders < count;
        option->full_texts += option->holders < count;
        if (option->full_texts > 1 && is_better(option, &best))
            best = *option;
    }
    vector_free(&options);
    *chosen = best.detail;
    return best.full_texts > 1;
}

static void rewrite(struct rival *rival)
{
    free(rival->subject->short_name);
    rival->subject->short_name = outline_write(&rival->outline, &rival->left_out);
}

static int by_short_name(const void *left, const void *right)
{
    return strcmp(((const struct rival *)left)->subject->short_name,
                  ((const struct rival *)right)->subject->short_name);
}

static void rival_free(struct rival *rival)
{
    outline_free(&rival->outline);
    vector_free(&rival->left_out);
}

/* Puts one detail back into each group of equal short names, and keeps only the rivals that got one. */
static void run_round(rival_vector *rivals)
{
    vector_sort(rivals, by_short_name);
    size_t kept = 0;
    for (size_t first = 0, end; first < rivals->count; first = end) {
        for (end = first + 1;
             end < rivals->count && !by_short_name(&rivals->items[first], &rivals->items[end]);)
            end++;
        struct name_detail detail;
        const bool goes_on = end - first > 1 && choose_detail(&rivals->items[first], end - first, &detail);
        for (size_t i = first; i < end; i++) {
            struct rival *rival = &rivals->items[i];
            if (goes_on) {
                outline_show(&rival->outline, &detail);
                rewrite(rival);
                rivals->items[kept++] = *rival;
            } else {
                rival_free(rival);
            }
        }
    }
    rivals->count = kept;
}

/* Replaces the vector's contents with the indexes of the names whose short name a different name has too. */
static void find_clashes(const struct name_to_shorten *names, size_t count, id_vector *clashes)
{
    CLEANUP(id_map_free) struct id_map firsts = {0};
    AUTO_FREE uint32_t *first_of = memory_new(count + 1, sizeof *first_of);
    AUTO_FREE bool *is_shared = memory_new(count + 1, sizeof *is_shared);
    for (size_t i = 0; i < count; i++) {
        first_of[i] =
            id_map_intern(&firsts, interner_hash(names[i].short_name, strlen(names[i].short_name)), i);
        is_shared[first_of[i]] |= strcmp(names[first_of[i]].name, names[i].name) != 0;
    }
    clashes->count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (is_shared[first_of[i]])
            vector_push(clashes, i);
}

static char *without_details(const char *name, uint32_t line)
{
    if (!outline_is_needed(name))
        return text_copy(name);
    CLEANUP(outline_free) struct outline outline;
    outline_init(&outline, name, line);
    AUTO_FREE char *text = outline_write(&outline, NULL);
    return text_copy(*text ? text : name);
}

static void tell_apart(struct name_to_shorten *names, const id_vector *clashes)
{
    rival_vector rivals = {0};
    vector_each(index, clashes) {
        vector_push(&rivals, (struct rival){.subject = &names[*index]});
        outline_init(&vector_last(&rivals)->outline, names[*index].name, names[*index].line);
        rewrite(vector_last(&rivals));
    }
    for (int round = 0; round < MOST_ROUNDS && rivals.count; round++)
        run_round(&rivals);
    vector_each(rival, &rivals)
        rival_free(rival);
    vector_free(&rivals);
}

void short_names_choose(struct name_to_shorten *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        names[i].short_name = without_details(names[i].name, names[i].line);
    CLEANUP(id_vector_free) id_vector clashes = {0};
    find_clashes(names, count, &clashes);
    tell_apart(names, &clashes);
    /* A name given in full can equal a third one's short name, so this repeats until nothing changes. */
    for (bool changed = clashes.count; changed;) {
        changed = false;
        find_clashes(names, count, &clashes);
        vector_each(index, &clashes) {
            struct name_to_shorten *subject = &names[*index];
            changed |= strcmp(subject->short_name, subject->name) != 0;
            free(subject->short_name);
            subject->short_name = text_copy(subject->name);
        }
    }
}

char *short_names_qualified(const char *name)
{
    return without_details(name, 0);
}
