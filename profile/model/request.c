#include "profile/model/request.h"

#include "base/text.h"

void profile_request_free(struct profile_request *request)
{
    text_vector_free(&request->image_paths);
    text_vector_free(&request->sources.search_dirs);
    text_vector_free(&request->sources.base_dirs);
    text_vector_free(&request->include_symbols);
    text_vector_free(&request->exclude_symbols);
    text_vector_free(&request->focus);
    text_vector_free(&request->ignore);
    text_vector_free(&request->own_paths);
    vector_free(&request->operands);
}
