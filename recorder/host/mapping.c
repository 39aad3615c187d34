#include "recorder/host/mapping.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

static bool take_number(char **at, int base, char follower, uint64_t *number)
{
    char *end;
    *number = strtoull(*at, &end, base);
    if (end == *at || *end != follower)
        return false;
    *at = end + 1;
    return true;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(char *at, bool must_be_executable, struct mapping_report *mapping)
{
    *mapping = (struct mapping_report){0};
    uint64_t end, major, minor;
    if (!take_number(&at, 16, '-', &mapping->start) || !take_number(&at, 16, ' ', &end) ||
        end <= mapping->start || strnlen(at, 5) < 5 || (must_be_executable && at[2] != 'x'))
        return false;
    at += 5;
    if (!take_number(&at, 16, ' ', &mapping->offset) || !take_number(&at, 16, ':', &major) ||
        !take_number(&at, 16, ' ', &minor))
        return false;
    mapping->size = end - mapping->start;
    mapping->device = makedev((unsigned)major, (unsigned)minor);
    mapping->inode = strtoull(at, &at, 10);
    mapping->path = at + strspn(at, " ");
    return true;
}

static bool take_line(char **text, bool must_be_executable, struct mapping_report *mapping)
{
    while (*text)
        if (parse_line(strsep(text, "\n"), must_be_executable, mapping))
            return true;
    return false;
}

bool mapping_next(char **text, struct mapping_report *mapping)
{
    return take_line(text, true, mapping);
}

bool mapping_next_of_any_kind(char **text, struct mapping_report *mapping)
{
    return take_line(text, false, mapping);
}
