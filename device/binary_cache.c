#include "device/binary_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/name.h"
#include "base/number.h"

/* Each writer appends a byte to this file for each unit that it has written, so its length tells when the
 * folder is full without a lock, and without listing the folder. */
#define TALLY ".tally"

enum { UNIT_BYTES = 4096, MAX_ENTRY_BYTES = 1 << 30, KEY_DIGITS = 2 * sizeof(hash) };
static const double DEFAULT_LIMIT_BYTES = 1 << 30, KEPT_SHARE = 0.8;

/* An entry is a checksum, this, the report's strings and parameters, and then the contents. The checksum
 * starts from the key, so that a file under another's name is damaged too. */
typedef struct entry_head {
    kernel_usage used;
    int64_t status, read_tree, parameter_count; /* the last is -1 where the compiler did not tell */
} entry_head;

void binary_cache_choose_folder(const char *given, text *folder)
{
    const char *named = given ? given : getenv("KTUNE_CACHE");
    if (named)
        text_add(folder, named);
    else
        file_user_path("XDG_CACHE_HOME", ".cache", "binaries", folder);
}

static const char *entry_path(arena *memory, const char *folder, hash key, const char *compiler)
{
    return arena_format(memory, "%s/%s-%.8s", folder, hash_hex(key).text,
                        hash_hex(hash_of_string(compiler)).text + KEY_DIGITS - 8);
}

/* ---- Listing ---- */

typedef struct listed_file {
    const char *path;
    int64_t units;
    double used_at;
} listed_file;

typedef ARRAY(listed_file) file_list;

static int newest_first(const void *left, const void *right)
{
    return THREE_WAY(((const listed_file *)right)->used_at, ((const listed_file *)left)->used_at);
}

static int64_t units_of(size_t bytes)
{
    return (int64_t)(bytes / UNIT_BYTES) + 1;
}

/* An entry, one of an earlier release, or what a killed writer left. The folder may hold others' files too.
 */
static bool is_ours(const char *name)
{
    static const char digits[] = "0123456789abcdef";
    if (strspn(name, digits) != KEY_DIGITS)
        return false;
    name += KEY_DIGITS;
    name += *name == '-' && strspn(name + 1, digits) == 8 ? 9 : 0;
    return !*name || name_ends_with(name, ".tmp");
}

static ktune_status list_files(const char *folder, const char *prefix, arena *memory, file_list *files)
{
    DIR *listing = opendir(folder);
    ktune_status status = KTUNE_OK;
    for (const struct dirent *next; listing && !status && (next = readdir(listing));) {
        struct stat info;
        if (!name_starts_with(next->d_name, prefix) || !is_ours(next->d_name) ||
            fstatat(dirfd(listing), next->d_name, &info, 0) != 0)
            continue;
        listed_file found = {arena_format(memory, "%s/%s", folder, next->d_name),
                             units_of((size_t)info.st_size),
                             (double)info.st_mtim.tv_sec + 1e-9 * (double)info.st_mtim.tv_nsec};
        status = found.path ? ARRAY_PUSH(files, found) : KTUNE_NO_MEMORY;
    }
    if (listing)
        closedir(listing);
    array_sort(files->items, files->count, sizeof *files->items, newest_first);
    return status;
}

/* ---- Reading ---- */

typedef struct reading {
    const char *at, *end;
    bool failed;
} reading;

static void take_bytes(reading *rest, void *to, size_t bytes)
{
    if ((rest->failed |= bytes > (size_t)(rest->end - rest->at)))
        return;
    memcpy(to, rest->at, bytes);
    rest->at += bytes;
}

/* NULL for an empty one. */
static const char *take_string(reading *rest, arena *memory)
{
    const char *end = memchr(rest->at, 0, (size_t)(rest->end - rest->at));
    const char *copy = end ? arena_string(memory, rest->at) : NULL;
    if ((rest->failed |= !copy))
        return NULL;
    rest->at = end + 1;
    return *copy ? copy : NULL;
}

static bool unpack(const text *file, hash key, cache_entry *entry)
{
    reading rest = {text_string(file), text_string(file) + file->length, false};
    compile_report report = {.memory = entry->report->memory};
    hash stored = {0};
    entry_head head = {0};
    take_bytes(&rest, &stored, sizeof stored);
    hash_bytes(&key, rest.at, (size_t)(rest.end - rest.at));
    take_bytes(&rest, &head, sizeof head);
    if (rest.failed || memcmp(&stored, &key, sizeof key) != 0 || head.parameter_count > rest.end - rest.at)
        return false;
    report.read_tree = head.read_tree;
    report.compiler = take_string(&rest, report.memory);
    report.passed_over = take_string(&rest, report.memory);
    report.parameter_count = (size_t)MAXIMUM(head.parameter_count, 0);
    compiled_parameter *parameters = ARENA_NEW(report.memory, compiled_parameter, report.parameter_count + 1);
    for (size_t i = 0; parameters && i < report.parameter_count; i++) {
        parameters[i].type = take_string(&rest, report.memory);
        take_bytes(&rest, &parameters[i].bytes, sizeof parameters[i].bytes);
        take_bytes(&rest, &parameters[i].pointee_bytes, sizeof parameters[i].pointee_bytes);
    }
    report.parameters = head.parameter_count < 0 ? NULL : parameters;
    text_free(entry->contents);
    text_append(entry->contents, rest.at, (size_t)(rest.end - rest.at));
    if (rest.failed || !parameters || entry->contents->failed)
        return false;
    entry->status = (ktune_status)head.status;
    *entry->used = head.used;
    *entry->report = report;
    return true;
}

static bool read_entry(const char *path, hash key, cache_entry *entry)
{
    text file = {0};
    bool found = path && file_read(path, MAX_ENTRY_BYTES, &file) == KTUNE_OK && unpack(&file, key, entry);
    if (found)
        (void)utimensat(AT_FDCWD, path, NULL, 0); /* a cache that cannot be written needs no order of use */
    text_free(&file);
    return found;
}

bool binary_cache_read(const char *folder, hash key, const char *compiler, cache_entry *entry)
{
    arena memory = {0};
    file_list files = {0};
    bool found = compiler && read_entry(entry_path(&memory, folder, key, compiler), key, entry);
    if (!compiler)
        (void)list_files(folder, hash_hex(key).text, &memory, &files);
    for (size_t i = 0; i < files.count && !found; i++)
        found = read_entry(files.items[i].path, key, entry);
    free(files.items);
    arena_free(&memory);
    return found;
}

/* ---- Writing ---- */

static void add_string(text *out, const char *string)
{
    text_append(out, string ? string : "", string ? strlen(string) + 1 : 1);
}

static ktune_status pack(const cache_entry *entry, hash key, text *out)
{
    const compile_report *report = entry->report;
    entry_head head = {*entry->used, entry->status, report->read_tree,
                       report->parameters ? (int64_t)report->parameter_count : -1};
    text_append(out, &key, sizeof key);
    text_append(out, &head, sizeof head);
    add_string(out, report->compiler);
    add_string(out, report->passed_over);
    for (int64_t i = 0; i < head.parameter_count; i++) {
        add_string(out, report->parameters[i].type);
        text_append(out, &report->parameters[i].bytes, sizeof(uint32_t));
        text_append(out, &report->parameters[i].pointee_bytes, sizeof(uint32_t));
    }
    text_append(out, entry->contents->data, entry->contents->length);
    TRY(text_status(out));
    hash_bytes(&key, out->data + sizeof key, out->length - sizeof key);
    memcpy(out->data, &key, sizeof key);
    return KTUNE_OK;
}

static ktune_status read_limit(int64_t *units)
{
    static const char suffixes[] = "KMGT";
    const char *setting = getenv("KTUNE_CACHE_SIZE"), *rest = "";
    double bytes = setting && *setting ? number_parse(setting, &rest) : DEFAULT_LIMIT_BYTES;
    const char *suffix = *rest ? strchr(suffixes, *rest) : NULL;
    if (suffix)
        bytes *= (double)(1LL << 10 * (suffix - suffixes + 1));
    if (rest == setting || rest[suffix != NULL] || !(bytes >= 0 && bytes < 1e18))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "KTUNE_CACHE_SIZE is '%s', and must be a number of bytes, which K, M, G or T may follow",
                    setting);
    *units = (int64_t)(bytes / UNIT_BYTES);
    return KTUNE_OK;
}

/* Returns how many units are left. */
static int64_t remove_oldest(const char *folder, int64_t limit, arena *memory)
{
    file_list files = {0};
    int64_t total = 0, kept = 0;
    (void)list_files(folder, "", memory, &files);
    for (size_t i = 0; i < files.count; i++) {
        total += files.items[i].units;
        if ((double)total <= KEPT_SHARE * (double)limit || unlink(files.items[i].path) != 0)
            kept += files.items[i].units;
    }
    free(files.items);
    return kept;
}

static ktune_status keep_to_limit(const char *folder, size_t added_bytes, int64_t limit, arena *memory)
{
    size_t units = (size_t)units_of(added_bytes);
    const char *path = arena_format(memory, "%s/" TALLY, folder), *zeros = arena_array(memory, units, 1);
    if (!path || !zeros)
        return KTUNE_NO_MEMORY;
    int tally = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    off_t total = tally >= 0 && write(tally, zeros, units) > 0 ? lseek(tally, 0, SEEK_END) : -1;
    /* A tally that is new, or that another user owns, does not know what the folder holds. */
    if (total <= (off_t)units || total > limit) {
        int64_t kept = remove_oldest(folder, limit, memory);
        if (tally >= 0 && ftruncate(tally, kept) != 0)
            unlink(path);
    }
    if (tally >= 0)
        close(tally);
    return KTUNE_OK;
}

ktune_status binary_cache_write(const char *folder, hash key, const char *compiler, const cache_entry *entry)
{
    arena memory = {0};
    text file = {0};
    int64_t limit = 0;
    const char *path = entry_path(&memory, folder, key, compiler);
    ktune_status status = path ? read_limit(&limit) : KTUNE_NO_MEMORY;
    if (status || (status = pack(entry, key, &file)) || (status = file_make_parents(path)))
        goto done;
    if (!(status = file_replace_unsynced(path, file.data, file.length)))
        status = keep_to_limit(folder, file.length, limit, &memory);
    else if (status == KTUNE_IO_FAILED) /* without the entry's name, so that the complaints are all one */
        error_set("cannot write in %s%s", folder, strrchr(error_message(), ':'));
done:
    text_free(&file);
    arena_free(&memory);
    return status;
}

ktune_status binary_cache_set_mark(const char *folder, hash mark)
{
    return binary_cache_write(folder, mark, "",
                              &(cache_entry){KTUNE_OK, &(text){0}, &(kernel_usage){0}, &(compile_report){0}});
}

bool binary_cache_remove_mark(const char *folder, hash mark)
{
    arena memory = {0};
    const char *path = entry_path(&memory, folder, mark, "");
    bool was_there = path && unlink(path) == 0;
    arena_free(&memory);
    return was_there;
}
