#include "db/sync/fact_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compression.h"
#include "base/file.h"
#include "base/name.h"

#define SUFFIX ".facts"
static const char MAGIC[] = "ktune facts\n";

enum {
    FORMAT = 1,
    MAGIC_BYTES = sizeof MAGIC - 1,
    HEADER_BYTES = MAGIC_BYTES + 3 * 4,
    NAME_DIGITS = 32,
    MAX_BYTES = 4 * BATCH_BYTES, /* of a file, and of its batch */
    SMALL_BYTES = 256 << 10,
    COMPACTION_FILES = 32,
    TEMPORARY_SECONDS = 24 * 3600 /* a temporary file this old was left by a dead writer */
};

typedef struct fact_file_path {
    char text[PATH_MAX + NAME_DIGITS + sizeof "/" SUFFIX];
} fact_file_path;

static fact_file_path path_of(const char *folder, hash name)
{
    fact_file_path path;
    snprintf(path.text, sizeof path.text, "%s/%s" SUFFIX, folder, hash_hex(name).text);
    return path;
}

hash fact_file_name_at(const keyset *names, size_t index)
{
    hash name;
    memcpy(&name, keyset_key(names, index), sizeof name);
    return name;
}

static ktune_status fail_to_list(const char *folder)
{
    return FAIL(errno == ENOENT ? KTUNE_NOT_FOUND : KTUNE_IO_FAILED, "cannot read the directory %s: %s",
                folder, strerror(errno));
}

static ktune_status list_once(const char *folder, keyset *names, int64_t *misnamed)
{
    *misnamed = 0;
    DIR *entries = opendir(folder);
    if (!entries)
        return fail_to_list(folder);
    ktune_status status = KTUNE_OK;
    for (const struct dirent *entry; (errno = 0, entry = readdir(entries));) {
        hash name;
        const char *rest = hash_parse(entry->d_name, &name);
        if (!rest || strcmp(rest, SUFFIX) != 0)
            *misnamed += name_ends_with(entry->d_name, SUFFIX);
        else if ((status = keyset_add(names, &name, NULL)))
            goto done;
    }
    if (errno)
        status = fail_to_list(folder);
done:
    closedir(entries);
    return status;
}

/* A pass that overlaps a compaction can miss both the new file and the old ones. The next pass finds the
 * new one, so passes go on until one finds nothing more. */
ktune_status fact_file_list(const char *folder, keyset *names, int64_t *misnamed)
{
    keyset_free(names);
    TRY(list_once(folder, names, misnamed));
    for (uint32_t known = UINT32_MAX; known != names->count;) {
        known = names->count;
        TRY(list_once(folder, names, misnamed));
    }
    return KTUNE_OK;
}

typedef struct fact_file_header {
    uint64_t format, ancestor_count, batch_bytes;
} fact_file_header;

static bool take_header(byte_span *rest, fact_file_header *header)
{
    if (rest->length < HEADER_BYTES || memcmp(rest->data, MAGIC, MAGIC_BYTES) != 0)
        return false;
    *rest = (byte_span){rest->data + MAGIC_BYTES, rest->length - MAGIC_BYTES};
    return batch_take_word(rest, 4, &header->format) && batch_take_word(rest, 4, &header->ancestor_count) &&
           batch_take_word(rest, 4, &header->batch_bytes);
}

static ktune_status add_ancestors(byte_span names, keyset *ancestors)
{
    for (hash name; ancestors && batch_take_hash(&names, &name);)
        TRY(keyset_add(ancestors, &name, NULL));
    return KTUNE_OK;
}

static ktune_status fail_as_damaged(const char *path)
{
    return FAIL(KTUNE_IO_FAILED, "%s is damaged or incomplete", path);
}

/* On NFS, a file that is deleted while it is read gives ESTALE. */
static ktune_status failure_of_reading(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 || (errno != ENOENT && errno != ESTALE) ? KTUNE_IO_FAILED
                                                                           : KTUNE_NOT_FOUND;
}

static ktune_status inflate_batch(const char *path, byte_span packed, size_t length, text *batch)
{
    size_t start = batch->length;
    ktune_status status = compression_unpack(packed.data, packed.length, length, batch);
    if (status)
        return status == KTUNE_NO_MEMORY ? status : fail_as_damaged(path);
    byte_span rest = {batch->data + start, length}, record;
    bool whole = true;
    while (whole && rest.length)
        whole = batch_take_record(&rest, &record);
    if (whole)
        return KTUNE_OK;
    text_truncate(batch, start);
    return fail_as_damaged(path);
}

static ktune_status unpack(const char *path, hash name, const text *content, keyset *ancestors, text *batch)
{
    byte_span rest = {content->data, content->length};
    fact_file_header header;
    hash found = hash_of_bytes(content->data, content->length);
    if (found.high != name.high || found.low != name.low || !take_header(&rest, &header))
        return fail_as_damaged(path);
    if (header.format > FORMAT)
        return FAIL(KTUNE_DATABASE_FAILED,
                    "%s has format %lld, and this ktune reads formats up to %d: upgrade ktune", path,
                    (long long)header.format, FORMAT);
    byte_span names = {rest.data, header.ancestor_count * sizeof(hash)};
    if (names.length > rest.length || header.batch_bytes > MAX_BYTES)
        return fail_as_damaged(path);
    TRY(inflate_batch(path, (byte_span){rest.data + names.length, rest.length - names.length},
                      header.batch_bytes, batch));
    return add_ancestors(names, ancestors);
}

ktune_status fact_file_read(const char *folder, hash name, keyset *ancestors, text *batch)
{
    fact_file_path path = path_of(folder, name);
    text content = {0};
    ktune_status status = file_read(path.text, MAX_BYTES, &content);
    if (!status)
        status = unpack(path.text, name, &content, ancestors, batch);
    else if (status != KTUNE_NO_MEMORY)
        status = failure_of_reading(path.text);
    text_free(&content);
    return status;
}

ktune_status fact_file_read_ancestors(const char *folder, hash name, keyset *ancestors)
{
    fact_file_path path = path_of(folder, name);
    char bytes[HEADER_BYTES];
    fact_file_header header = {0};
    FILE *file = fopen(path.text, "rbe");
    bool whole = file && take_header(&(byte_span){bytes, fread(bytes, 1, sizeof bytes, file)}, &header);
    ktune_status status = KTUNE_OK;
    for (uint64_t i = 0; i < header.ancestor_count && whole && !status; i++)
        if ((whole = fread(bytes, sizeof(hash), 1, file) == 1))
            status = add_ancestors((byte_span){bytes, sizeof(hash)}, ancestors);
    if (file)
        fclose(file);
    return whole ? status : FAIL(failure_of_reading(path.text), "cannot read %s", path.text);
}

static ktune_status pack(const keyset *ancestors, const text *batch, text *content)
{
    text_append(content, MAGIC, MAGIC_BYTES);
    batch_add_word(content, FORMAT, 4);
    batch_add_word(content, ancestors->count, 4);
    batch_add_word(content, batch->length, 4);
    for (uint32_t i = 0; i < ancestors->count; i++)
        batch_add_hash(content, fact_file_name_at(ancestors, i));
    return compression_pack(batch, COMPRESSION_QUICK, content);
}

/* Makes a rename durable. Some network file systems need no such call, and refuse it. */
static ktune_status flush_folder(const char *folder)
{
    int file = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ktune_status status = file >= 0 && (fsync(file) == 0 || errno == EINVAL || errno == ENOTSUP)
                              ? KTUNE_OK
                              : FAIL(KTUNE_IO_FAILED, "cannot write %s: %s", folder, strerror(errno));
    if (file >= 0)
        close(file);
    return status;
}

ktune_status fact_file_publish(const char *folder, const keyset *ancestors, const text *batch, hash *name)
{
    text content = {0};
    ktune_status status = pack(ancestors, batch, &content);
    if (status)
        goto done;
    *name = hash_of_bytes(content.data, content.length);
    if ((status = file_replace(path_of(folder, *name).text, content.data, content.length)))
        goto done;
    status = flush_folder(folder);
done:
    text_free(&content);
    return status;
}

static void delete_old_temporaries(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        hash name;
        struct stat info;
        const char *rest = hash_parse(entry->d_name, &name);
        if (rest && name_starts_with(rest, SUFFIX ".") && name_ends_with(rest, ".tmp") &&
            fstatat(dirfd(entries), entry->d_name, &info, 0) == 0 &&
            info.st_mtime < clock_date() / 1000 - TEMPORARY_SECONDS)
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
}

typedef struct compaction {
    ARRAY(hash) small;
    keyset inputs, ancestors, records;
    text read, merged;
} compaction;

static int compare_names(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(hash));
}

/* Sorted, so that two processes that compact the same files publish the same one. In a sticky folder, only a
 * file's owner may delete it. */
static ktune_status find_small(const char *folder, const keyset *names, compaction *work)
{
    struct stat info;
    bool sticky = stat(folder, &info) == 0 && info.st_mode & S_ISVTX;
    for (uint32_t i = 0; i < names->count; i++) {
        hash name = fact_file_name_at(names, i);
        if (stat(path_of(folder, name).text, &info) == 0 && info.st_size < SMALL_BYTES &&
            (!sticky || info.st_uid == geteuid()))
            TRY(ARRAY_PUSH(&work->small, name));
    }
    array_sort(work->small.items, work->small.count, sizeof(hash), compare_names);
    return KTUNE_OK;
}

/* One that cannot be read is left as it is. */
static ktune_status merge_file(const char *folder, hash name, compaction *work)
{
    text_truncate(&work->read, 0);
    ktune_status status = fact_file_read(folder, name, &work->ancestors, &work->read);
    if (status)
        return status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
    for (byte_span rest = {work->read.data, work->read.length}, record; batch_take_record(&rest, &record);) {
        hash content = hash_of_bytes(record.data, record.length);
        uint32_t known = work->records.count;
        TRY(keyset_add(&work->records, &content, NULL));
        if (work->records.count > known)
            batch_add_record(&work->merged, record);
    }
    TRY(text_status(&work->merged));
    TRY(keyset_add(&work->ancestors, &name, NULL));
    return keyset_add(&work->inputs, &name, NULL);
}

/* A file is deleted only after one that holds all its facts, and has more ancestors, is on the disk.
 * However compactions interleave, the last of each such chain is therefore there. */
static ktune_status compact(const char *folder, const keyset *names, compaction *work)
{
    TRY(find_small(folder, names, work));
    if (work->small.count < COMPACTION_FILES)
        return KTUNE_OK;
    for (size_t i = 0; i < work->small.count && work->merged.length < BATCH_BYTES; i++)
        TRY(merge_file(folder, work->small.items[i], work));
    if (work->inputs.count < 2)
        return KTUNE_OK;
    hash name;
    TRY(fact_file_publish(folder, &work->ancestors, &work->merged, &name));
    for (uint32_t i = 0; i < work->inputs.count; i++)
        unlink(path_of(folder, fact_file_name_at(&work->inputs, i)).text);
    delete_old_temporaries(folder);
    return KTUNE_OK;
}

ktune_status fact_file_compact(const char *folder, const keyset *names)
{
    compaction work = {.inputs = FACT_FILE_NAMES, .ancestors = FACT_FILE_NAMES, .records = FACT_FILE_NAMES};
    ktune_status status = compact(folder, names, &work);
    free(work.small.items);
    keyset_free(&work.inputs);
    keyset_free(&work.ancestors);
    keyset_free(&work.records);
    text_free(&work.read);
    text_free(&work.merged);
    return status;
}
