#include "listing/screen_width.h"

#include "base/terminal.h"

unsigned screen_columns(const struct profile_request *request, bool on_screen)
{
    if (request->name_length != NAMES_SHORT)
        return 0;
    if (on_screen)
        return terminal_size(stdout).columns;
    const long columns = strtol(getenv("COLUMNS") ?: "", NULL, 10);
    return columns > 0 && columns <= UINT16_MAX ? (unsigned)columns : 0;
}
