#include "recorder/wall/change.h"

void change_list_cut(change_list *changes, size_t first)
{
    for (size_t i = first; i < changes->count; i++)
        if (changes->items[i].kind == CHANGE_READING)
            reading_free(changes->items[i].reading);
    changes->count = first;
}

void change_list_free(change_list *changes, size_t first)
{
    change_list_cut(changes, first);
    vector_free(changes);
}
