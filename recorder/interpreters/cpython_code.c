#include "recorder/interpreters/cpython_code.h"

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "recorder/interpreters/cpython_lines.h"

#include <inttypes.h>

#define MOST_STRING_CHARACTERS 4096
#define MOST_LINE_TABLE_BYTES (4 * MIB)
#define MOST_SCRIPT_BYTES (4 * MIB)
/* A program that keeps compiling new code must not make us grow, so past this the cache starts again. */
#define MOST_CACHED_BYTES (32 * MIB)

/* Python keeps a byte of a file name that is not UTF-8 as this code point plus the byte. */
#define ESCAPED_BYTE 0xdc00
#define LAST_CODE_POINT 0x10ffff

struct cpython_code {
    char *name, *file;
    uint64_t texts_hash; /* of the name and file as the object has them, if those must be checked; else 0 */
    uint32_t first_line;
    uint8_t *line_table;
    size_t line_table_size;
};

static void add_utf8(byte_buffer *text, uint32_t point)
{
    if (point > LAST_CODE_POINT)
        point = '?';
    if (point < 0x80 || (point & ~0xffU) == ESCAPED_BYTE) {
        vector_push(text, (uint8_t)point);
        return;
    }
    unsigned following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    vector_push(text, (uint8_t)(0xff80U >> following | point >> 6 * following));
    while (following--)
        vector_push(text, (uint8_t)(0x80 | (point >> 6 * following & 0x3f)));
}

/* For the caller to free. NULL if there is no string at the address. */
static char *read_string(const struct cpython_layout *layout, const struct remote *remote, uint64_t address)
{
    uint8_t header[CPYTHON_STRING_STATE + 1];
    if (!remote_read(remote, header, address, sizeof header))
        return NULL;
    const uint64_t length = cpython_word(header, CPYTHON_OBJECT_SIZE);
    const uint8_t state = header[CPYTHON_STRING_STATE];
    const size_t width = state >> CPYTHON_STRING_WIDTH_SHIFT & 7;
    if (!(state & CPYTHON_STRING_IS_COMPACT) || length > MOST_STRING_CHARACTERS ||
        (width != 1 && width != 2 && width != 4))
        return NULL;
    AUTO_FREE uint8_t *characters = memory_new((size_t)length + 1, width);
    const uint64_t data =
        address + (state & CPYTHON_STRING_IS_ASCII ? layout->ascii_data : layout->unicode_data);
    if (!remote_read(remote, characters, data, (size_t)length * width))
        return NULL;
    byte_buffer text = {0};
    for (size_t i = 0; i < length; i++) {
        uint32_t point = 0;
        memcpy(&point, characters + i * width, width);
        add_utf8(&text, point);
    }
    vector_push(&text, 0);
    return (char *)text.items;
}

static bool read_line_table(struct cpython_code *code, const struct remote *remote, uint64_t address)
{
    uint64_t size;
    if (!remote_read(remote, &size, address + CPYTHON_OBJECT_SIZE, sizeof size) ||
        size > MOST_LINE_TABLE_BYTES)
        return false;
    code->line_table_size = (size_t)size;
    code->line_table = memory_new(code->line_table_size + 1, 1);
    return remote_read(remote, code->line_table, address + CPYTHON_BYTES_DATA, code->line_table_size);
}

/* A name in angle brackets, such as <string>, is no file. */
static void make_absolute(char **file, const struct host *host, uint32_t tid)
{
    AUTO_FREE char *folder = strchr("/<", **file) ? NULL : host_read_link(host, "/proc/%" PRIu32 "/cwd", tid);
    if (!folder)
        return;
    AUTO_FREE char *relative = *file;
    *file = text_format("%s/%s", folder, relative + (text_starts_with(relative, "./") ? 2 : 0));
}

static const cpython_outline *outline_of(struct cpython_codes *codes, const struct host *host, uint32_t tid,
                                         const char *file)
{
    const uint32_t id = interner_add_text(&codes->outlined_files, file);
    if (id == codes->outlines.count) {
        vector_resize(&codes->outlines, id + 1);
        AUTO_FREE char *path = host_path(host, "/proc/%" PRIu32 "/root%s", tid, file);
        AUTO_CLOSE int fd = *file == '/' ? file_open_regular(path) : -1;
        CLEANUP(buffer_free) byte_buffer text = {0};
        struct error *error = fd < 0 ? NULL : file_read_all(fd, MOST_SCRIPT_BYTES, &text);
        if (fd >= 0 && !error)
            cpython_outline_read(&codes->outlines.items[id], (const char *)text.items);
        error_free(error);
        codes->bytes += strlen(file) + codes->outlines.items[id].count * sizeof(struct outline_entry);
    }
    return &codes->outlines.items[id];
}

static void code_free(struct cpython_code *code)
{
    free(code->name);
    free(code->file);
    free(code->line_table);
}

static uint64_t hash_texts(const char *name, const char *file)
{
    return (interner_hash(name, strlen(name)) * 31 + interner_hash(file, strlen(file))) | 1;
}

/* A program that compiles code in a loop gets the same addresses again and again, so that two objects can
 * have the same header. From 3.12 a serial number in the header tells them apart. */
static bool may_be_replaced(const struct cpython_layout *layout, const char *file)
{
    return !layout->has_code_serial && !text_ends_with(file, ".py") && !text_starts_with(file, "<frozen ");
}

static bool is_current(const struct cpython_code *code, const struct cpython_layout *layout,
                       const struct remote *remote, const uint8_t *header)
{
    if (!code->texts_hash)
        return true;
    AUTO_FREE char *name = read_string(layout, remote, cpython_word(header, layout->code_name));
    AUTO_FREE char *file = read_string(layout, remote, cpython_word(header, layout->code_file));
    return name && file && hash_texts(name, file) == code->texts_hash;
}

static bool add_code(struct cpython_codes *codes, const struct interpreter *interpreter,
                     const struct remote *remote, const uint8_t *header)
{
    const struct cpython_layout *layout = interpreter->build.layout;
    struct cpython_code code = {.name = read_string(layout, remote, cpython_word(header, layout->code_name)),
                                .file = read_string(layout, remote, cpython_word(header, layout->code_file)),
                                .first_line = (uint32_t)cpython_int(header, layout->code_first_line)};
    if (!code.name || !code.file ||
        !read_line_table(&code, remote, cpython_word(header, layout->code_line_table))) {
        code_free(&code);
        return false;
    }
    code.texts_hash = may_be_replaced(layout, code.file) ? hash_texts(code.name, code.file) : 0;
    /* From 3.13, the interpreter runs a constructor under a helper that has this in place of a file. */
    if (!strcmp(code.file, "__init__"))
        *code.name = '\0';
    make_absolute(&code.file, interpreter->host, remote->tid);
    if (!layout->is_name_qualified) {
        AUTO_FREE char *bare = code.name;
        code.name = cpython_outline_qualify(outline_of(codes, interpreter->host, remote->tid, code.file),
                                            bare, code.first_line);
    }
    codes->bytes += sizeof code + strlen(code.name) + strlen(code.file) + code.line_table_size;
    vector_push(&codes->all, code);
    return true;
}

bool cpython_codes_line(struct cpython_codes *codes, const struct interpreter *interpreter,
                        const struct remote *remote, const uint8_t *header, uint32_t offset, uint32_t *line)
{
    const struct cpython_layout *layout = interpreter->build.layout;
    if (cpython_word(header, CPYTHON_OBJECT_TYPE) != interpreter->build.code_type + interpreter->bias)
        return false;
    if (codes->bytes > MOST_CACHED_BYTES)
        cpython_codes_free(codes);
    /* The reference count, at the start, changes all the time. */
    const uint64_t key = interner_hash(header + CPYTHON_OBJECT_SIZE,
                                       layout->code_line_table + sizeof(uint64_t) - CPYTHON_OBJECT_SIZE);
    uint32_t id = id_map_get(&codes->by_header, key);
    if (id == NO_ID || !is_current(&codes->all.items[id], layout, remote, header)) {
        id = (uint32_t)codes->all.count;
        if (!add_code(codes, interpreter, remote, header))
            return false;
        id_map_put(&codes->by_header, key, id);
    }
    const struct cpython_code *code = &codes->all.items[id];
    *line = id_map_get(&codes->line_by_instruction, id_pair(id, offset));
    if (*line != NO_ID || !*code->name)
        return true;
    const struct cursor table = cursor_over(code->line_table, code->line_table_size);
    *line = script_lines_add(
        interpreter->lines,
        &(struct script_line){code->name, code->file,
                              cpython_line(layout->line_format, table, code->first_line, offset),
                              code->first_line});
    if (*line == NO_ID)
        return false;
    id_map_put(&codes->line_by_instruction, id_pair(id, offset), *line);
    codes->bytes += sizeof(struct id_slot);
    return true;
}

void cpython_codes_free(struct cpython_codes *codes)
{
    vector_each(code, &codes->all)
        code_free(code);
    vector_free(&codes->all);
    id_map_free(&codes->by_header);
    id_map_free(&codes->line_by_instruction);
    interner_free(&codes->outlined_files);
    vector_each(outline, &codes->outlines)
        cpython_outline_free(outline);
    vector_free(&codes->outlines);
    *codes = (struct cpython_codes){0};
}
