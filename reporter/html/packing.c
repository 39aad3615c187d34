#include "reporter/html/packing.h"

#include "base/memory.h"
#include "base/quantity.h"

#include <libdeflate.h>
#include <netinet/in.h>
#include <resolv.h>

#define MOST_PLAIN_BYTES MIB
#define COMPRESSION_LEVEL 6

struct packed_data packing_pack(char *json, size_t size)
{
    if (size <= MOST_PLAIN_BYTES)
        return (struct packed_data){"application/json", json, size};
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    const size_t room = libdeflate_gzip_compress_bound(compressor, size);
    AUTO_FREE uint8_t *compressed = memory_resize(NULL, room, 1);
    const size_t compressed_size = libdeflate_gzip_compress(compressor, json, size, compressed, room);
    libdeflate_free_compressor(compressor);
    const size_t text_size = (compressed_size + 2) / 3 * 4;
    char *text = memory_resize(json, text_size + 1, 1);
    b64_ntop(compressed, compressed_size, text, text_size + 1);
    return (struct packed_data){"application/gzip", text, text_size};
}
