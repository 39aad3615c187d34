/* Numbers, sizes and times as people type and read them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define US_PER_S UINT64_C(1000000)
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Reads a decimal number, or a hexadecimal one after 0x. */
MUST_CHECK struct error *quantity_parse_number(const char *text, uint64_t *number);
/* Reads a percentage of 0 or more, with an optional % sign. */
MUST_CHECK struct error *quantity_parse_percent(const char *text, double *percent);
/* Reads a number of bytes, which may end in K, M or G (powers of 1024). */
MUST_CHECK struct error *quantity_parse_size(const char *text, uint64_t *bytes);
/* Reads a time that ends in ms, s, m or h. A bare number is seconds. */
MUST_CHECK struct error *quantity_parse_time(const char *text, uint64_t *time_ns);
/* Appends the numbers of a list such as 2,4-11, which may end in a newline as the kernel's do. */
MUST_CHECK struct error *quantity_parse_ids(const char *text, id_vector *ids);

/* Returned by value, so that quantity_size(n).text can be an argument of printf. */
struct quantity_text {
    char text[32];
};

struct quantity_text quantity_size(uint64_t bytes);    /* 4.2 KiB */
struct quantity_text quantity_time(uint64_t time_ns);  /* 283 ms */
struct quantity_text quantity_grouped(uint64_t count); /* 1,234,567 */
