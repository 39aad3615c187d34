#include "symbols/go/table.h"

#include "base/sorted.h"
#include "symbols/go/module.h"
#include "symbols/section_data.h"

#define MOST_INLINED_LEVELS 512
#define NO_VALUE (-1)

/* The 32-bit fields of runtime._func. From Go 1.20 on, the function's first line follows them. Then come a
 * byte each for its kind, flags, padding and number of data items, its value tables, and its data items. */
enum {
    FUNCTION_NAME = 1,
    FUNCTION_FRAME_SIZES = 4,
    FUNCTION_FILES = 5,
    FUNCTION_LINES = 6,
    FUNCTION_TABLE_COUNT = 7,
    FUNCTION_UNIT = 8,
    FUNCTION_START_LINE = 9
};

enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_STACK_POINTER = 2,
    INLINED_CALL_TABLE = 2, /* PCDATA_InlTreeIndex */
    INLINED_CALL_DATA = 3,  /* FUNCDATA_InlTree */
};

/* A value that holds up to an address, from the end of the run before. */
struct run {
    uint64_t end;
    int32_t value;
};
typedef VECTOR(struct run) run_vector;

struct go_table {
    struct go_module module;
    struct elf_file *file;
    bool is_big_endian;
    uint8_t *bytes; /* followed by a zero byte */
    uint64_t parts[GO_HEADER_WORDS];
    uint8_t instruction_unit;

    struct section_data *file_bytes; /* NULL until an inlined call is looked up */
    /* The tables of the function that was last looked up, since addresses tend to come in order. */
    uint32_t decoded_record;
    run_vector files, lines, inlined_calls;
};

struct inlined_call {
    const char *name;
    uint32_t site; /* from the function's start to an instruction that is on the line of the call */
    uint32_t start_line;
};

static uint32_t take_number(const struct go_table *table, struct cursor *in)
{
    const uint32_t number = cursor_u32(in);
    return table->is_big_endian ? __builtin_bswap32(number) : number;
}

static struct cursor cursor_at(const struct go_table *table, enum go_header_word part, uint64_t offset)
{
    struct cursor in = cursor_over(table->bytes, (size_t)table->module.table_size);
    cursor_bytes(&in, table->parts[part]);
    cursor_bytes(&in, offset);
    return in;
}

static uint32_t number_at(const struct go_table *table, enum go_header_word part, uint64_t offset)
{
    struct cursor in = cursor_at(table, part, offset);
    return take_number(table, &in);
}

static const char *text_at(const struct go_table *table, enum go_header_word part, uint64_t offset)
{
    const struct cursor in = cursor_at(table, part, offset);
    return in.left && *in.at ? (const char *)in.at : NULL;
}

static uint32_t function_field(const struct go_table *table, uint32_t record, uint64_t index)
{
    return number_at(table, GO_FUNCTIONS, record + 4 * index);
}

/* The index of the field that holds the four single bytes. */
static unsigned bytes_field(const struct go_table *table)
{
    return FUNCTION_START_LINE + table->module.has_start_lines;
}

static uint8_t function_byte(const struct go_table *table, uint32_t record, unsigned index)
{
    struct cursor in = cursor_at(table, GO_FUNCTIONS, record + UINT64_C(4) * bytes_field(table) + index);
    return cursor_u8(&in);
}

bool go_table_is_likely(const struct elf_file *file)
{
    return file && elf_file_section(file, ".noptrdata");
}

struct go_table *go_table_read(struct elf_file *file)
{
    struct go_module module;
    if (!file || !go_module_find(file, &module))
        return NULL;
    uint8_t *bytes = elf_file_contents(file, &(struct elf_section){.type = SHT_PROGBITS,
                                                                   .offset = module.table_offset,
                                                                   .size = module.table_size});
    if (!bytes)
        return NULL;
    struct go_table *table = memory_new(1, sizeof *table);
    *table = (struct go_table){.module = module,
                               .file = file,
                               .is_big_endian = file->is_big_endian,
                               .bytes = bytes,
                               .instruction_unit = bytes[6]};
    const size_t word_size = file->is_64_bit ? 8 : 4;
    for (size_t i = 0; i < GO_HEADER_WORDS; i++)
        table->parts[i] = elf_file_number(file, bytes + 8 + i * word_size, word_size);
    if (table->parts[GO_FUNCTION_COUNT] > module.table_size / 8)
        table->parts[GO_FUNCTION_COUNT] = 0;
    return table;
}

void go_table_free(struct go_table *table)
{
    if (!table)
        return;
    section_data_close(table->file_bytes);
    vector_free(&table->files);
    vector_free(&table->lines);
    vector_free(&table->inlined_calls);
    free(table->bytes);
    free(table);
}

/* A value table is a list of pairs of varints: a change of the value, and how many instructions have it. */
struct runs {
    struct cursor in;
    struct run run;
    bool is_first;
};

static struct runs runs_start(const struct go_table *table, uint32_t offset, uint64_t start)
{
    return (struct runs){
        offset ? cursor_at(table, GO_VALUE_TABLES, offset) : (struct cursor){0}, {start, NO_VALUE}, true};
}

static bool runs_next(const struct go_table *table, struct runs *runs)
{
    const uint64_t change = cursor_varint(&runs->in);
    if (!change && !runs->is_first)
        return false;
    runs->is_first = false;
    runs->run.value = (int32_t)((uint32_t)runs->run.value + (uint32_t)zigzag_decode(change));
    runs->run.end += (uint32_t)cursor_varint(&runs->in) * (uint64_t)table->instruction_unit;
    return !runs->in.failed;
}

size_t go_table_count(const struct go_table *table)
{
    return table ? (size_t)table->parts[GO_FUNCTION_COUNT] : 0;
}

static uint64_t function_start(const struct go_table *table, size_t index)
{
    return table->module.text + number_at(table, GO_FUNCTIONS, 8 * (uint64_t)index);
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function)
{
    const uint32_t record = number_at(table, GO_FUNCTIONS, 8 * (uint64_t)index + 4);
    const uint8_t flags = function_byte(table, record, 1);
    *function =
        (struct go_function){.name = text_at(table, GO_NAMES, function_field(table, record, FUNCTION_NAME)),
                             .start = function_start(table, index),
                             .is_outermost = flags & FLAG_TOP_FRAME,
                             .switches_stack = flags & FLAG_WRITES_STACK_POINTER,
                             .record = record};
    /* C code may lie between two Go functions, so a function ends where its frame sizes do. */
    const uint64_t next = function_start(table, index + 1);
    struct runs sizes =
        runs_start(table, function_field(table, record, FUNCTION_FRAME_SIZES), function->start);
    for (function->end = function->start; function->end < next && runs_next(table, &sizes);)
        function->end = sizes.run.end < next ? sizes.run.end : next;
    return function->name && function->end > function->start;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    size_t low = 0, high = go_table_count(table);
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (function_start(table, middle) > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low && go_table_function(table, low - 1, function) && address >= function->start &&
           address < function->end;
}

int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
                            uint64_t address)
{
    struct runs sizes =
        runs_start(table, function_field(table, function->record, FUNCTION_FRAME_SIZES), function->start);
    while (runs_next(table, &sizes))
        if (address < sizes.run.end)
            return sizes.run.value;
    return NO_VALUE;
}

static void decode(const struct go_table *table, const struct go_function *function, uint32_t offset,
                   run_vector *decoded)
{
    decoded->count = 0;
    for (struct runs runs = runs_start(table, offset, function->start);
         runs.run.end < function->end && runs_next(table, &runs);)
        vector_push(decoded, runs.run);
}

static void decode_function(struct go_table *table, const struct go_function *function)
{
    const uint32_t record = table->decoded_record = function->record;
    decode(table, function, function_field(table, record, FUNCTION_FILES), &table->files);
    decode(table, function, function_field(table, record, FUNCTION_LINES), &table->lines);
    const bool has_calls = function_field(table, record, FUNCTION_TABLE_COUNT) > INLINED_CALL_TABLE &&
                           function_byte(table, record, 3) > INLINED_CALL_DATA;
    decode(table, function,
           has_calls ? function_field(table, record, bytes_field(table) + 1 + INLINED_CALL_TABLE) : 0,
           &table->inlined_calls);
}

static int32_t value_at(const run_vector *runs, uint64_t address)
{
    const size_t index = sorted_first_above(runs, end, address);
    return index < runs->count ? runs->items[index].value : NO_VALUE;
}

static bool read_inlined_call(struct go_table *table, uint32_t record, int32_t index,
                              struct inlined_call *call)
{
    const bool is_new = table->module.has_start_lines;
    const uint64_t size = is_new ? 16 : 20,
                   items =
                       bytes_field(table) + 1 + (uint64_t)function_field(table, record, FUNCTION_TABLE_COUNT),
                   tree =
                       table->module.function_data + function_field(table, record, items + INLINED_CALL_DATA);
    uint64_t offset;
    if (index < 0 || !identity_offset(&table->file->identity, tree + (uint64_t)index * size, &offset))
        return false;
    if (!table->file_bytes)
        table->file_bytes = section_data_open(
            table->file,
            &(struct elf_section){.name = "", .type = SHT_PROGBITS, .size = table->file->identity.size});
    struct cursor in = section_data_load(table->file_bytes, offset, size);
    cursor_bytes(&in, is_new ? 4 : 12);
    call->name = text_at(table, GO_NAMES, take_number(table, &in));
    call->site = take_number(table, &in);
    call->start_line = is_new ? take_number(table, &in) : 0;
    return !in.failed && call->name;
}

/* A Go function lies in one file, so the file of any of its lines is the one that declares it. */
static struct inline_level level_at(const struct go_table *table, uint64_t address, const char *name,
                                    uint32_t start_line)
{
    const int32_t file = value_at(&table->files, address), line = value_at(&table->lines, address);
    const uint64_t unit = function_field(table, table->decoded_record, FUNCTION_UNIT);
    const char *path = file < 0 ? NULL
                                : text_at(table, GO_FILE_NAMES,
                                          number_at(table, GO_UNIT_FILES, 4 * (unit + (uint64_t)file)));
    return (struct inline_level){.function = name,
                                 .declared_in = path,
                                 .declared_line = start_line,
                                 .file = path,
                                 .line = path && line > 0 ? (uint32_t)line : 0};
}

void go_table_chain(struct go_table *table, const struct go_function *function, uint64_t address,
                    inline_chain *chain)
{
    if (table->decoded_record != function->record)
        decode_function(table, function);
    for (struct inlined_call call;
         chain->count < MOST_INLINED_LEVELS &&
         read_inlined_call(table, function->record, value_at(&table->inlined_calls, address), &call);
         address = function->start + call.site)
        vector_push(chain, level_at(table, address, call.name, call.start_line));
    const uint32_t start_line = table->module.has_start_lines
                                    ? function_field(table, function->record, FUNCTION_START_LINE)
                                    : level_at(table, function->start, NULL, 0).line;
    vector_push(chain, level_at(table, address, function->name, start_line));

    for (size_t outer = 0, inner = chain->count - 1; outer < inner; outer++, inner--) {
        const struct inline_level level = chain->items[outer];
        chain->items[outer] = chain->items[inner];
        chain->items[inner] = level;
    }
}
