/* One line a stack, as flame graph tools read them: root;...;leaf COUNT. */
#include "base/escape.h"
#include "profile/sums/call_tree.h"
#include "reporter/export/export.h"

#include <inttypes.h>
#include <math.h>

void folded_prepare(struct profile_request *request)
{
    request->keep |= KEEP_STACKS;
    request->naming = NAME_FUNCTIONS;
}

/* The format has no escape for its separator, which Rust's [u8; 4] holds; its other writers use a colon. */
static void write_name(const char *name, FILE *out)
{
    for (const char *separator; (separator = strchr(name, ';')); name = separator + 1) {
        escape_bytes(out, ESCAPE_TERMINAL, name, (size_t)(separator - name));
        fputc(':', out);
    }
    escape_text(out, ESCAPE_TERMINAL, name);
}

static void write_stack(const struct profile *profile, const struct call_tree *tree, uint32_t leaf, FILE *out)
{
    CLEANUP(id_vector_free) id_vector path = {0};
    for (uint32_t node = leaf; node != 0; node = tree->nodes.items[node].parent)
        vector_push(&path, node);
    while (path.count--) {
        write_name(call_node_name(profile, &tree->nodes.items[path.items[path.count]]), out);
        fputc(path.count ? ';' : ' ', out);
    }
}

/* How many samples of the mean weight make up this weight. */
static uint64_t samples_worth(uint64_t weight, const struct amount *total)
{
    if (total->samples == total->weight || weight == 0)
        return weight;
    return (uint64_t)llround((double)weight / (double)total->weight * (double)total->samples);
}

/* Readers take shares from the one number, so it follows the weights. Rounding the running sum keeps the
 * total at the number of samples, and where all weigh the same each line has its own. */
void folded_write(const struct profile *profile, FILE *out)
{
    CLEANUP(call_tree_free) struct call_tree tree = {0};
    call_tree_build(&tree, profile, CALLS_DOWN);
    uint64_t weight = 0, written = 0;
    for (uint32_t node = 1; node < tree.nodes.count; node++) {
        weight += tree.nodes.items[node].self->weight;
        const uint64_t due = samples_worth(weight, &profile->events.items[0].total);
        if (due == written)
            continue;
        write_stack(profile, &tree, node, out);
        fprintf(out, "%" PRIu64 "\n", due - written);
        written = due;
    }
}
