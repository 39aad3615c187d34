/* A binary's answers from the cache, from any bytes, as if the entry's checksum had held. */
#include "symbols/binary/answers.h"

#define ADDRESS_COUNT 64

/* Sums up the answers, which must be well formed. */
static uint64_t ask_everything(const struct answers *answers)
{
    uint64_t sum = 0;
    inline_chain chain = {0};
    for (uint64_t address = 0; address < ADDRESS_COUNT; address++) {
        struct symbol symbol = {0};
        if (answers_symbol(answers, QUESTION_SYMBOL, address, &symbol) && symbol.size) {
            if (address - symbol.start >= symbol.size)
                abort();
            sum = sum * 31 + strlen(symbol.name) + symbol.start;
        }
        if (answers_symbol(answers, QUESTION_UNNAMED_FUNCTION, address, &symbol))
            sum = sum * 31 + symbol.size;
        if (!answers_chain(answers, address, &chain))
            continue;
        vector_each(level, &chain) {
            const char *texts[] = {level->function, level->declared_in, level->file};
            for (size_t i = 0; i < COUNT_OF(texts); i++)
                sum = sum * 31 + (texts[i] ? strlen(texts[i]) + 1 : 0) + level->line;
        }
    }
    vector_free(&chain);
    return sum;
}

static void answer_the_rest(struct answers *answers)
{
    struct inline_level levels[] = {{"outer", .file = "a.c", .line = 1}, {"inner", .file = "a.c", .line = 2}};
    for (uint64_t address = 0; address < ADDRESS_COUNT; address++) {
        if (!answers_have(answers, QUESTION_SYMBOL, address))
            answers_add_symbol(answers, QUESTION_SYMBOL, address, &(struct symbol){"outer", address, 1});
        if (!answers_have(answers, QUESTION_CHAIN, address))
            answers_add_chain(answers, address, &(inline_chain){levels, address % 3});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    byte_buffer saved = {0};
    buffer_bytes(&saved, bytes, size);
    struct answers *answers = answers_new(&saved);
    ask_everything(answers);
    answer_the_rest(answers);
    if (answers_save(answers, &saved)) {
        struct answers *again = answers_new(&saved);
        if (ask_everything(again) != ask_everything(answers))
            abort();
        answers_free(again);
    }
    answers_free(answers);
    return 0;
}
