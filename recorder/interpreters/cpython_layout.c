#include "recorder/interpreters/cpython_layout.h"

#include <stddef.h>

/* clang-format off */
static const struct cpython_layout layouts[] = {
    {.minor_version = 9, .first_interpreter = 32, .first_thread = 8,
     .thread_pthread = 176, .thread_frame = 24,
     .frame_bytes = 108, .frame_caller = 24, .frame_code = 32, .frame_instruction = 104, .instruction_index_bytes = 1,
     .code_first_line = 40, .code_file = 104, .code_name = 112, .code_line_table = 120,
     .line_format = LINES_BY_INCREMENTS, .ascii_data = 48, .unicode_data = 72},
    {.minor_version = 10, .first_interpreter = 32, .first_thread = 8,
     .thread_pthread = 176, .thread_frame = 24,
     .frame_bytes = 100, .frame_caller = 24, .frame_code = 32, .frame_instruction = 96, .instruction_index_bytes = 2,
     .code_first_line = 40, .code_file = 104, .code_name = 112, .code_line_table = 120,
     .line_format = LINES_BY_RANGES, .ascii_data = 48, .unicode_data = 72},
    {.minor_version = 11, .first_interpreter = 40, .first_thread = 16,
     .thread_pthread = 152, .thread_tid = 160, .thread_frame = 56, .has_c_frame = true, .c_frame_frame = 8,
     .frame_bytes = 72, .frame_caller = 48, .frame_code = 32, .frame_instruction = 56, .frame_is_entry = 68,
     .code_first_line = 72, .code_file = 112, .code_name = 128, .code_line_table = 136, .code_instructions = 184,
     .is_name_qualified = true, .line_format = LINES_BY_LOCATIONS, .ascii_data = 48, .unicode_data = 72},
    {.minor_version = 12, .first_interpreter = 40, .first_thread = 72,
     .thread_pthread = 136, .thread_tid = 144, .thread_frame = 56, .has_c_frame = true,
     .frame_bytes = 72, .frame_caller = 8, .frame_instruction = 56, .frame_owner = 70,
     .code_first_line = 68, .code_file = 112, .code_name = 128, .code_line_table = 136, .code_instructions = 192,
     .is_name_qualified = true, .has_code_serial = true, .line_format = LINES_BY_LOCATIONS,
     .ascii_data = 40, .unicode_data = 56},
    {.minor_version = 13, .has_offset_table = true,
     .thread_pthread = 152, .thread_tid = 160, .thread_frame = 72,
     .frame_bytes = 72, .frame_caller = 8, .frame_instruction = 56, .frame_owner = 70,
     .code_first_line = 68, .code_file = 112, .code_name = 128, .code_line_table = 136, .code_instructions = 200,
     .is_name_qualified = true, .has_code_serial = true, .line_format = LINES_BY_LOCATIONS,
     .ascii_data = 40, .unicode_data = 56},
    {.minor_version = 14, .has_offset_table = true,
     .thread_pthread = 152, .thread_tid = 160, .thread_frame = 72,
     .frame_bytes = 80, .frame_caller = 8, .frame_instruction = 56, .frame_owner = 74,
     .code_first_line = 68, .code_file = 112, .code_name = 128, .code_line_table = 136, .code_instructions = 208,
     .is_name_qualified = true, .has_code_serial = true, .line_format = LINES_BY_LOCATIONS,
     .ascii_data = 40, .unicode_data = 56},
};
/* clang-format on */

const struct cpython_layout *cpython_layout(unsigned minor_version)
{
    return minor_version < CPYTHON_OLDEST_MINOR || minor_version > CPYTHON_NEWEST_MINOR
               ? NULL
               : &layouts[minor_version - CPYTHON_OLDEST_MINOR];
}
