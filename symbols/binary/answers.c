#include "symbols/binary/answers.h"

#include "base/cursor.h"
#include "base/interner.h"
#include "base/sorted.h"
#include "symbols/range_index.h"

/* Saved answers are a head and then its tables, in the machine's own layout. Rows refer to rows and to the
 * bytes of texts by number, counting from 1, with 0 for none. */
enum table {
    TABLE_SYMBOLS = QUESTION_COUNT, /* those before it are the questions' */
    TABLE_LEVELS,
    TABLE_TEXTS,
    TABLE_COUNT,
};

struct head {
    uint64_t counts[TABLE_COUNT];
};

/* A question's rows are sorted by address. */
struct answer_row {
    uint64_t address;
    uint64_t number; /* of a symbol, or of the innermost level */
};

struct symbol_row {
    uint64_t start, size;
    uint32_t name, source_file;
    uint64_t is_thumb;
};

struct level_row {
    uint64_t variant;
    uint32_t outer; /* an earlier row */
    uint32_t function, declared_in, declared_line, file, line;
};

static const size_t row_sizes[TABLE_COUNT] = {
    [QUESTION_SYMBOL] = sizeof(struct answer_row), [QUESTION_UNNAMED_FUNCTION] = sizeof(struct answer_row),
    [QUESTION_CHAIN] = sizeof(struct answer_row),  [TABLE_SYMBOLS] = sizeof(struct symbol_row),
    [TABLE_LEVELS] = sizeof(struct level_row),     [TABLE_TEXTS] = 1};

struct answers {
    byte_buffer saved;
    struct {
        const void *items;
        size_t count;
    } earlier[TABLE_COUNT];

    /* What this run adds. Rows are numbered on from the earlier ones. */
    struct id_map number_by_address[QUESTION_COUNT];
    byte_buffer added[TABLE_COUNT]; /* of symbols, levels and texts */
    struct id_map number_by_hash[TABLE_COUNT];
    struct id_map text_by_pointer, pointer_by_text;
    VECTOR(const char *) pointers;
    bool has_added;
};

/* Whatever the number, which is not 0, counts in a table of symbols, levels or texts. It may move at the next
 * addition. */
static const void *row_at(const struct answers *answers, enum table table, uint64_t number)
{
    const size_t index = (size_t)number - 1, earlier = answers->earlier[table].count;
    return index < earlier ? (const uint8_t *)answers->earlier[table].items + index * row_sizes[table]
                           : answers->added[table].items + (index - earlier) * row_sizes[table];
}

static const char *text_at(const struct answers *answers, uint32_t number)
{
    if (number > answers->earlier[TABLE_TEXTS].count)
        return answers->pointers.items[id_map_get(&answers->pointer_by_text, number)];
    return number ? row_at(answers, TABLE_TEXTS, number) : NULL;
}

static bool are_answers_sound(const struct answers *answers, enum question question)
{
    const struct answer_row *rows = answers->earlier[question].items;
    const enum table target = question == QUESTION_CHAIN ? TABLE_LEVELS : TABLE_SYMBOLS;
    for (size_t i = 0; i < answers->earlier[question].count; i++) {
        if (rows[i].number > answers->earlier[target].count || (i && rows[i].address <= rows[i - 1].address))
            return false;
        if (target == TABLE_LEVELS || !rows[i].number)
            continue;
        const struct symbol_row *symbol = row_at(answers, TABLE_SYMBOLS, rows[i].number);
        if (rows[i].address < symbol->start || rows[i].address - symbol->start >= symbol->size ||
            (question == QUESTION_SYMBOL && !symbol->name))
            return false;
    }
    return true;
}

static bool are_tables_sound(const struct answers *answers)
{
    const size_t text_bytes = answers->earlier[TABLE_TEXTS].count;
    if (text_bytes && *(const char *)row_at(answers, TABLE_TEXTS, text_bytes))
        return false;
    const struct symbol_row *symbols = answers->earlier[TABLE_SYMBOLS].items;
    for (size_t i = 0; i < answers->earlier[TABLE_SYMBOLS].count; i++)
        if (symbols[i].name > text_bytes)
            return false;
    const struct level_row *levels = answers->earlier[TABLE_LEVELS].items;
    for (size_t i = 0; i < answers->earlier[TABLE_LEVELS].count; i++)
        if (levels[i].outer > i || levels[i].function > text_bytes || levels[i].declared_in > text_bytes ||
            levels[i].file > text_bytes)
            return false;
    for (enum question question = 0; question < QUESTION_COUNT; question++)
        if (!are_answers_sound(answers, question))
            return false;
    return true;
}

static bool find_tables(struct answers *answers)
{
    struct cursor bytes = cursor_over(answers->saved.items, answers->saved.count);
    struct head head;
    cursor_copy(&bytes, &head, sizeof head);
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (head.counts[table] > INT32_MAX)
            return false;
        answers->earlier[table].items = cursor_bytes(&bytes, head.counts[table] * row_sizes[table]);
        answers->earlier[table].count = (size_t)head.counts[table];
    }
    return !bytes.failed && !bytes.left;
}

struct answers *answers_new(byte_buffer *saved)
{
    struct answers *answers = memory_new(1, sizeof *answers);
    answers->saved = *saved;
    *saved = (byte_buffer){0};
    if (!find_tables(answers) || !are_tables_sound(answers))
        memset(answers->earlier, 0, sizeof answers->earlier);
    return answers;
}

void answers_free(struct answers *answers)
{
    if (!answers)
        return;
    buffer_free(&answers->saved);
    for (enum question question = 0; question < QUESTION_COUNT; question++)
        id_map_free(&answers->number_by_address[question]);
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        buffer_free(&answers->added[table]);
        id_map_free(&answers->number_by_hash[table]);
    }
    id_map_free(&answers->text_by_pointer);
    id_map_free(&answers->pointer_by_text);
    vector_free(&answers->pointers);
    free(answers);
}

/* NO_ID if the question is new. */
static uint32_t find_number(const struct answers *answers, enum question question, uint64_t address)
{
    const struct answer_row *rows = answers->earlier[question].items;
    const size_t after = sorted_search(rows, answers->earlier[question].count, sizeof *rows,
                                       offsetof(struct answer_row, address), address);
    return after && rows[after - 1].address == address
               ? (uint32_t)rows[after - 1].number
               : id_map_get(&answers->number_by_address[question], address);
}

bool answers_had_chains(const struct answers *answers)
{
    return answers->earlier[QUESTION_CHAIN].count;
}

bool answers_have(const struct answers *answers, enum question question, uint64_t address)
{
    return find_number(answers, question, address) != NO_ID;
}

bool answers_symbol(const struct answers *answers, enum question question, uint64_t address,
                    struct symbol *symbol)
{
    const uint32_t number = find_number(answers, question, address);
    if (number == NO_ID)
        return false;
    const struct symbol_row row =
        number ? *(const struct symbol_row *)row_at(answers, TABLE_SYMBOLS, number) : (struct symbol_row){0};
    *symbol = (struct symbol){text_at(answers, row.name), row.start, row.size, row.is_thumb, row.source_file};
    return true;
}

static const struct level_row *level_at(const struct answers *answers, uint32_t number)
{
    return number ? row_at(answers, TABLE_LEVELS, number) : NULL;
}

bool answers_chain(const struct answers *answers, uint64_t address, inline_chain *chain)
{
    const uint32_t innermost = find_number(answers, QUESTION_CHAIN, address);
    if (innermost == NO_ID)
        return false;
    size_t depth = 0;
    for (const struct level_row *row = level_at(answers, innermost); row; row = level_at(answers, row->outer))
        depth++;
    vector_resize(chain, depth);
    for (const struct level_row *row = level_at(answers, innermost); row; row = level_at(answers, row->outer))
        chain->items[--depth] = (struct inline_level){text_at(answers, row->function),
                                                      text_at(answers, row->declared_in),
                                                      row->declared_line,
                                                      text_at(answers, row->file),
                                                      row->line,
                                                      row->variant};
    return true;
}

static size_t item_size(enum table table, const void *item)
{
    return table == TABLE_TEXTS ? strlen(item) + 1 : row_sizes[table];
}

/* Indexes the earlier rows, so that none is added again. A run that adds nothing is spared this. */
static void begin_adding(struct answers *answers)
{
    if (answers->has_added)
        return;
    answers->has_added = true;
    for (enum table table = TABLE_SYMBOLS; table < TABLE_COUNT; table++) {
        for (size_t number = 1; number <= answers->earlier[table].count;) {
            const void *item = row_at(answers, table, number);
            const size_t size = item_size(table, item);
            id_map_intern(&answers->number_by_hash[table], interner_hash(item, size), number);
            number += size / row_sizes[table];
        }
    }
}

/* The number of a row or text, which is added unless it is there. Of two with one hash, the second is added
 * each time. */
static uint32_t number_of(struct answers *answers, enum table table, const void *item)
{
    const size_t size = item_size(table, item);
    const size_t next = answers->earlier[table].count + answers->added[table].count / row_sizes[table] + 1;
    const uint32_t number = id_map_intern(&answers->number_by_hash[table], interner_hash(item, size), next);
    const void *known = number != next ? row_at(answers, table, number) : NULL;
    if (known && item_size(table, known) == size && memcmp(known, item, size) == 0)
        return number;
    buffer_bytes(&answers->added[table], item, size);
    return (uint32_t)next;
}

static uint32_t text_number(struct answers *answers, const char *text)
{
    uint32_t number = text ? id_map_get(&answers->text_by_pointer, (uintptr_t)text) : 0;
    if (number == NO_ID) {
        number = number_of(answers, TABLE_TEXTS, text);
        id_map_put(&answers->text_by_pointer, (uintptr_t)text, number);
        id_map_intern(&answers->pointer_by_text, number, answers->pointers.count);
        vector_push(&answers->pointers, text);
    }
    return number;
}

void answers_add_symbol(struct answers *answers, enum question question, uint64_t address,
                        const struct symbol *symbol)
{
    begin_adding(answers);
    const struct symbol_row row = {symbol->start, symbol->size, text_number(answers, symbol->name),
                                   symbol->source_file, symbol->thumb};
    id_map_put(&answers->number_by_address[question], address,
               symbol->size ? number_of(answers, TABLE_SYMBOLS, &row) : 0);
}

void answers_add_chain(struct answers *answers, uint64_t address, const inline_chain *chain)
{
    begin_adding(answers);
    uint32_t number = 0;
    vector_each(level, chain) {
        struct level_row row = {level->variant, number, .declared_line = level->declared_line,
                                .line = level->line};
        row.function = text_number(answers, level->function);
        row.declared_in = text_number(answers, level->declared_in);
        row.file = text_number(answers, level->file);
        number = number_of(answers, TABLE_LEVELS, &row);
    }
    id_map_put(&answers->number_by_address[QUESTION_CHAIN], address, number);
}

/* Merges the new rows into the earlier ones. */
static void save_question(const struct answers *answers, enum question question, byte_buffer *saved)
{
    const struct id_map *numbers = &answers->number_by_address[question];
    struct range_index added = {0};
    for (size_t i = 0; i < numbers->capacity; i++)
        if (numbers->slots[i].id != NO_ID)
            vector_push(&added.ranges,
                        (struct range){.start = numbers->slots[i].key, .id = numbers->slots[i].id});
    range_index_sort(&added);
    const struct answer_row *earlier = answers->earlier[question].items;
    const size_t earlier_count = answers->earlier[question].count;
    for (size_t old = 0, fresh = 0; old < earlier_count || fresh < added.ranges.count;) {
        const struct range *next = fresh < added.ranges.count ? &added.ranges.items[fresh] : NULL;
        if (next && (old == earlier_count || next->start < earlier[old].address)) {
            buffer_bytes(saved, &(struct answer_row){next->start, next->id}, sizeof *earlier);
            fresh++;
        } else {
            buffer_bytes(saved, &earlier[old++], sizeof *earlier);
        }
    }
    range_index_free(&added);
}

bool answers_save(const struct answers *answers, byte_buffer *saved)
{
    if (!answers->has_added)
        return false;
    struct head head;
    size_t size = sizeof head;
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        head.counts[table] = answers->earlier[table].count +
                             (table < QUESTION_COUNT ? answers->number_by_address[table].count
                                                     : answers->added[table].count / row_sizes[table]);
        size += (size_t)head.counts[table] * row_sizes[table];
    }
    vector_reserve(saved, saved->count + size);
    buffer_bytes(saved, &head, sizeof head);
    for (enum question question = 0; question < QUESTION_COUNT; question++)
        save_question(answers, question, saved);
    for (enum table table = TABLE_SYMBOLS; table < TABLE_COUNT; table++) {
        buffer_bytes(saved, answers->earlier[table].items, answers->earlier[table].count * row_sizes[table]);
        buffer_bytes(saved, answers->added[table].items, answers->added[table].count);
    }
    return true;
}
