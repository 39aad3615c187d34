#include "listing/decoding.h"

#include <ctype.h>

#define HEX_DIGITS "0123456789abcdef"
#define MNEMONIC_WIDTH 8

/* GNU objdump pads x86 mnemonics with blanks; everything else has a tab there. */
static char *without_tabs(const char *text)
{
    text += strspn(text, " \t");
    char *copy = memory_new(strlen(text) + MNEMONIC_WIDTH + 1, 1);
    size_t length = 0;
    for (; *text; text++) {
        copy[length++] = (char)(*text == '\t' ? ' ' : *text);
        while (*text == '\t' && length < MNEMONIC_WIDTH)
            copy[length++] = ' ';
    }
    while (length && isspace((unsigned char)copy[length - 1]))
        copy[--length] = '\0';
    return copy;
}

/* Takes " <...>" out of "1030 <...>" or "0x1030 <...>", and notes the number. */
static void take_target(struct decoded *decoded)
{
    char *const text = decoded->text, *open = strrchr(text, '<');
    const char *close = open ? strchr(open, '>') : NULL;
    if (!close || open == text || open[-1] != ' ')
        return;
    char *const end = open - 1, *start = end;
    while (start > text && strchr(HEX_DIGITS, start[-1]))
        start--;
    if (start == end || start == text || !strchr(" ,(x", start[-1]))
        return;
    decoded->target = strtoull(start, NULL, 16);
    decoded->target_at = (size_t)(end - text);
    memmove(end, close + 1, strlen(close + 1) + 1);
}

/* "  1139:<tab>push   %rbp". Returns the text, or NULL for any other line. */
static const char *split_instruction(const char *line, uint64_t *address)
{
    line += strspn(line, " ");
    const size_t digits = strspn(line, HEX_DIGITS);
    if (!digits || digits > 16 || line[digits] != ':')
        return NULL;
    *address = strtoull(line, NULL, 16);
    return line + digits + 1;
}

static bool comes_next(const struct code_piece *piece, const decoded_piece *result, uint64_t address)
{
    return address >= piece->address && address - piece->address < piece->size &&
           (!result->count || address > vector_last(result)->address);
}

size_t decoding_read(char *output, const struct code_piece *pieces, size_t count, decoded_piece *results)
{
    size_t found = 0;
    uint64_t piece = count;
    for (const char *line; (line = strsep(&output, "\n"));) {
        uint64_t address;
        const char *text = split_instruction(line, &address);
        if (!text) {
            /* objdump translates the heading of a section, so only the section's name is matched. */
            const char *section = strstr(line, PIECE_SECTION_PREFIX);
            if (section)
                piece = strtoull(section + strlen(PIECE_SECTION_PREFIX), NULL, 10);
        } else if (piece < count && comes_next(&pieces[piece], &results[piece], address)) {
            struct decoded decoded = {address, without_tabs(text), 0, NO_TARGET};
            take_target(&decoded);
            vector_push(&results[piece], decoded);
            found++;
        }
    }
    return found;
}

void decoded_piece_free(decoded_piece *piece)
{
    vector_each(decoded, piece)
        free(decoded->text);
    vector_free(piece);
}
