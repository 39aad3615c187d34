/* The headers of an ELF file of any class, byte order and architecture, and safe reads of the rest. The
 * file is never mapped, so one that shrinks cannot raise SIGBUS, and a read fails once the file has
 * changed, so that bytes of two builds are never mixed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/identity.h"
#include "base/vector.h"

#include <elf.h>
#include <stdatomic.h>

struct elf_section {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address, offset, size;
};

/* With the size and modification time, this tells one state of one file from every other. */
struct file_stamp {
    uint64_t device, inode, changed_ns;
    bool is_settled; /* the file had been still for so long that any later change would show in changed_ns */
};

struct elf_file {
    char *path;
    int fd;         /* -1 for an image in memory, and after elf_file_spare_descriptor has closed it */
    uint8_t *bytes; /* NULL for a file */
    struct identity identity;
    struct file_stamp stamp; /* all zero for an image in memory */
    bool is_64_bit, is_big_endian;
    bool is_truncated; /* its headers describe more than it holds */
    uint16_t machine;  /* e_machine */
    uint64_t entry;
    uint32_t executable_loads;           /* a bit for each of the identity's load segments that holds code */
    uint64_t frame_index_offset;         /* of .eh_frame_hdr, by the program headers; 0 if there is none */
    VECTOR(struct elf_section) sections; /* by their index in the file */
    char *section_names;
    atomic_bool has_changed; /* a read found it so */
};

/* Each reads only the headers and notes. errnum is ENOEXEC for a file that is not ELF. */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **file);
/* fd stays the caller's: the file has a duplicate. name is for messages. */
MUST_CHECK struct error *elf_file_from_fd(int fd, const char *name, struct elf_file **file);
/* Copies the bytes. */
MUST_CHECK struct error *elf_file_from_memory(const void *bytes, size_t size, const char *name,
                                              struct elf_file **file);

/* NULL is allowed. */
void elf_file_close(struct elf_file *file);
/* Closes *file and clears it: for CLEANUP. */
void elf_file_release(struct elf_file **file);

/* For a file that was opened by its path and will stay open for long. If a quarter of the descriptors that we
 * may have are in use, this closes the file's, and each read then opens it anew. NULL is allowed. */
void elf_file_spare_descriptor(struct elf_file *file);

/* False unless all of the bytes were read from the file as it was when opened. Any thread may call it. */
bool elf_file_read(struct elf_file *file, void *bytes, size_t size, uint64_t offset);

/* The first section of that name which has contents in the file, or NULL. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

/* A section as it is stored, followed by a zero byte, for the caller to free. NULL if the section is
 * NULL or cannot be read. */
void *elf_file_contents(struct elf_file *file, const struct elf_section *section);

/* A number of 1 to 8 bytes in the file's byte order. */
uint64_t elf_file_number(const struct elf_file *file, const uint8_t *bytes, size_t size);

/* Appends to a key of the cache what differs whenever the file's bytes do. A build-id is not enough:
 * stripping, dwz and damage all leave it alone. NULL is allowed. False if nothing can be relied on to differ.
 */
bool elf_file_add_to_key(const struct elf_file *file, byte_buffer *key);

bool elf_file_has_dwarf(const struct elf_file *file);
