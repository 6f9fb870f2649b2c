#include "kernels/data/file_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/name.h"

enum { MAX_TEXT_BYTES = 16 << 20 };
static const size_t MAX_DATA_BYTES = (size_t)16 << 30;

ktune_status file_set_add(file_set *set, const char *path, const void *data, size_t length)
{
    stored_file entry = {arena_string(&set->memory, path), arena_copy(&set->memory, data, length), length};
    return entry.path && entry.data ? ARRAY_PUSH(&set->files, entry) : KTUNE_NO_MEMORY;
}

ktune_status file_set_add_room(file_set *set, const char *path, size_t length, char **room)
{
    if (length >= FILE_SET_LARGE_BYTES && shared_memory_is_allowed(length + 1)) {
        file_block block = {0};
        TRY(ARRAY_RESERVE(&set->blocks, set->blocks.count + 1));
        TRY(shared_memory_create(length + 1, &block.memory));
        set->blocks.items[set->blocks.count++] = block;
        *room = block.memory.data;
    } else {
        *room = arena_array(&set->memory, length + 1, 1);
    }
    stored_file entry = {arena_string(&set->memory, path), *room, length};
    return entry.path && entry.data ? ARRAY_PUSH(&set->files, entry) : KTUNE_NO_MEMORY;
}

ktune_status file_set_add_mapped(file_set *set, const char *path, int descriptor, size_t length)
{
    file_block block = {0};
    TRY(ARRAY_RESERVE(&set->blocks, set->blocks.count + 1));
    TRY(shared_memory_map(descriptor, 0, length + 1, false, &block.memory));
    set->blocks.items[set->blocks.count++] = block;
    stored_file entry = {arena_string(&set->memory, path), block.memory.data, length};
    return entry.path ? ARRAY_PUSH(&set->files, entry) : KTUNE_NO_MEMORY;
}

ktune_status file_set_borrow_blocks(file_set *set, const file_set *owner)
{
    for (size_t i = 0; i < owner->blocks.count; i++)
        TRY(ARRAY_PUSH(&set->blocks, (file_block){owner->blocks.items[i].memory, true}));
    return KTUNE_OK;
}

int file_set_descriptor(const file_set *set, const stored_file *file)
{
    for (size_t i = 0; i < set->blocks.count; i++)
        if (set->blocks.items[i].memory.data == file->data)
            return set->blocks.items[i].memory.descriptor;
    return -1;
}

static ktune_status add_large_file(file_set *set, const char *path, size_t length)
{
    char *room = NULL;
    TRY(file_set_add_room(set, path, length, &room));
    ktune_status status = file_read_exactly(path, room, length);
    set->files.count -= status != KTUNE_OK;
    return status;
}

static ktune_status add_from_disk(file_set *set, const char *path, bool as_text)
{
    size_t length = as_text ? 0 : file_length(path);
    if (length >= FILE_SET_LARGE_BYTES && length <= MAX_DATA_BYTES)
        return add_large_file(set, path, length);
    text content = {0};
    ktune_status status = file_read(path, as_text ? MAX_TEXT_BYTES : MAX_DATA_BYTES, &content);
    if (status)
        goto done;
    if (as_text && (status = encoding_normalise(&content))) {
        error_prefix("%s: ", path);
        goto done;
    }
    status = file_set_add(set, path, content.data, content.length);
done:
    text_free(&content);
    return status;
}

static ktune_status fetch(file_set *set, const char *path, bool as_text, stored_file *result)
{
    for (size_t i = 0; i < set->files.count; i++) {
        *result = set->files.items[i];
        if (strcmp(result->path, path) == 0)
            return KTUNE_OK;
    }
    bool builtin = name_starts_with(path, BUILTIN_FOLDER);
    for (const stored_file *entry = builtin_files; builtin && entry->path; entry++) {
        *result = *entry;
        if (strcmp(entry->path, path) == 0) /* added, so that another build of ktune gets the same bytes */
            return ARRAY_PUSH(&set->files, *entry);
    }
    if (builtin || set->sealed)
        return FAIL(KTUNE_NOT_FOUND, "cannot read %s: there is no such file", path);
    TRY(add_from_disk(set, path, as_text));
    *result = set->files.items[set->files.count - 1];
    return KTUNE_OK;
}

ktune_status file_set_text(file_set *set, const char *path, stored_file *result)
{
    return fetch(set, path, true, result);
}

ktune_status file_set_data(file_set *set, const char *path, stored_file *result)
{
    return fetch(set, path, false, result);
}

void file_set_free(file_set *set)
{
    for (size_t i = 0; i < set->blocks.count; i++)
        if (!set->blocks.items[i].is_borrowed)
            shared_memory_free(&set->blocks.items[i].memory);
    free(set->blocks.items);
    free(set->files.items);
    arena_free(&set->memory);
    *set = (file_set){0};
}

/* For each file: its path, a zero byte, its length in decimal, a zero byte, and its bytes. */
void file_set_pack(const file_set *set, text *out)
{
    for (size_t i = 0; i < set->files.count; i++) {
        const stored_file *entry = &set->files.items[i];
        text_format(out, "%s%c%zu%c", entry->path, 0, entry->length, 0);
        text_append(out, entry->data, entry->length);
    }
}

ktune_status file_set_unpack(file_set *set, const char *packed, size_t length)
{
    set->sealed = true;
    for (const char *at = packed, *end = packed + length; at < end;) {
        const char *path_end = memchr(at, 0, (size_t)(end - at));
        const char *size_end = path_end ? memchr(path_end + 1, 0, (size_t)(end - path_end - 1)) : NULL;
        size_t size = size_end ? strtoull(path_end + 1, NULL, 10) : 0;
        if (!size_end || size > (size_t)(end - size_end - 1))
            return FAIL(KTUNE_INVALID_INPUT, "the packed files are cut short");
        TRY(file_set_add(set, at, size_end + 1, size));
        at = size_end + 1 + size;
    }
    return KTUNE_OK;
}

const char *file_set_builtin(const char *path)
{
    const stored_file *file = builtin_files;
    while (strcmp(file->path, path) != 0)
        file++;
    return file->data;
}
