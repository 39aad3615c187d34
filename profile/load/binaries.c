#include "profile/load/binaries.h"

#include "base/parallel.h"
#include "base/text.h"
#include "profile/sums/shares.h"

/* Downloads are large, so colder images go without. */
#define LEAST_PERCENT_TO_FETCH 1.0

struct opening {
    struct profile *profile;
    address_vector *addresses;
    struct error **errors;
};

address_vector *binaries_addresses(const struct profile *profile)
{
    address_vector *addresses = memory_new(profile->images.count, sizeof *addresses);
    vector_each(location, &profile->locations)
        vector_push(&addresses[location->image], location_lookup_address(location));
    return addresses;
}

void binaries_free_addresses(const struct profile *profile, address_vector *addresses)
{
    for (size_t i = 0; i < profile->images.count; i++)
        vector_free(&addresses[i]);
    free(addresses);
}

static struct error *thaw(const struct input *input, const struct archive_member *member,
                          struct binary **binary)
{
    CLEANUP(buffer_free) byte_buffer frozen = {0};
    struct error *error = archive_read(member, &frozen);
    return error_prefix(error ? error : binary_thaw(&input->search, frozen.items, frozen.count, binary), "%s",
                        input->path);
}

/* Any of the recordings may be the one that kept the image. The error is that of the one that brought it. */
static struct error *open_image(const struct inputs *inputs, struct profile_image *image)
{
    const struct image_record *record = &image->record;
    const struct input *own = &inputs->recordings.items[image->recording];
    vector_each(input, &inputs->recordings) {
        const struct archive_member *member =
            input->archive
                ? archive_find(input->archive, MEMBER_BINARY, identity_text(&record->identity).text)
                : NULL;
        if (member)
            return thaw(input, member, &image->binary);
    }
    if (!image_traits(record)->is_file)
        return record->contents_size ? binary_from_memory(&own->search, record->path, record->contents,
                                                          record->contents_size, &image->binary)
                                     : NULL;
    struct error *error = binary_find(&own->search, record->path, &record->identity, &image->binary);
    vector_each(input, &inputs->recordings)
        if (!image->binary && input != own)
            error_free(binary_find(&input->search, record->path, &record->identity, &image->binary));
    if (!image->binary)
        return error;
    error_free(error);
    return NULL;
}

static void open_job(void *context, size_t id)
{
    const struct opening *opening = context;
    struct profile_image *image = &opening->profile->images.items[id];
    if (opening->addresses[id].count && image_traits(&image->record)->is_elf)
        opening->errors[id] = open_image(&opening->profile->private->inputs, image);
}

static void prepare_job(void *context, size_t id)
{
    const struct opening *opening = context;
    const struct profile_image *image = &opening->profile->images.items[id];
    if (image->binary && profile_needs_dwarf(opening->profile, image))
        binary_prepare(image->binary, opening->addresses[id].items, opening->addresses[id].count);
}

static void open_all(struct profile *profile)
{
    AUTO_FREE struct error **errors = memory_new(profile->images.count, sizeof *errors);
    AUTO_FREE double *shares = binary_may_fetch() ? shares_of_images(profile) : NULL;
    struct opening opening = {profile, binaries_addresses(profile), errors};
    parallel_for(profile->images.count, open_job, &opening);
    binaries_free_addresses(profile, opening.addresses);
    for (size_t id = 0; id < profile->images.count; id++) {
        struct profile_image *image = &profile->images.items[id];
        if (errors[id])
            image->missing = interner_keep(&profile->private->texts, errors[id]->message);
        error_free(errors[id]);
        if (image->binary && shares && shares[id] >= LEAST_PERCENT_TO_FETCH)
            binary_fetch_debug_info(image->binary);
    }
}

void binaries_open(struct profile *profile)
{
    if (profile->request->naming != NAME_IMAGES)
        open_all(profile);
    vector_each(location, &profile->locations) {
        const struct profile_image *image = &profile->images.items[location->image];
        const bool is_laid_out = image->record.identity.load_count || !image->binary;
        const struct identity *identity =
            is_laid_out ? &image->record.identity : binary_identity(image->binary);
        if (identity_address(identity, location->offset - location->is_return, &location->address))
            location->address += location->is_return;
        else
            location->is_outside = image->binary != NULL;
    }
    struct opening opening = {profile, binaries_addresses(profile), NULL};
    parallel_for(profile->images.count, prepare_job, &opening);
    binaries_free_addresses(profile, opening.addresses);
}
