#include "format/records.h"

#include <string.h>

const struct image_traits *image_traits(const struct image_record *image)
{
    static const struct image_traits traits[IMAGE_KIND_COUNT] = {
        [IMAGE_FILE] = {.is_file = true, .is_elf = true},
        [IMAGE_VDSO] = {.is_elf = true},
        [IMAGE_KERNEL] = {.has_stored_names = true, .is_kernel = true},
        [IMAGE_MODULE] = {.has_stored_names = true, .is_kernel = true},
        [IMAGE_JIT] = {.has_stored_names = true, .is_generated = true},
        [IMAGE_UNMAPPED] = {0},
        [IMAGE_SCRIPT] = {.has_stored_names = true, .is_generated = true, .is_script = true},
        [IMAGE_WAIT] = {.has_stored_names = true, .is_wait = true},
    };
    return &traits[image->kind];
}

bool image_is_label(const struct image_record *image)
{
    return image->kind == IMAGE_UNMAPPED && strcmp(image->path, UNMAPPED_PATH) != 0;
}

const char *event_method_name(enum event_method method)
{
    static const char *const names[METHOD_COUNT] = {
        [METHOD_SAMPLED] = "sampled", [METHOD_EXACT] = "simulated", [METHOD_MODELLED] = "modelled"};
    return names[method];
}

const char *object_kind_name(enum object_kind kind)
{
    static const char *const names[OBJECT_KIND_COUNT] = {"unknown", "global",    "heap",  "stack",
                                                         "file",    "anonymous", "kernel"};
    return names[kind];
}
