/* A kernel that is known only from an imported file, and so stands in for the running one. */
#pragma once

#include "format/writer.h"

/* These do what kernel_frame and kernel_find_name do. */
struct foreign_kernel {
    struct frame (*frame)(struct foreign_kernel *kernel, uint64_t address);
    enum name_answer (*find_name)(struct foreign_kernel *kernel, const struct image_record *image,
                                  uint64_t address, struct name_record *name);
};
