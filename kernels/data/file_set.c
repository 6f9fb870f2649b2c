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

static ktune_status add_from_disk(file_set *set, const char *path, bool as_text)
{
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
