#include "planner/api/misses.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json_writer.h"

enum { MAX_MISSES = 16384, COUNT_BYTES = MAX_MISSES * sizeof(uint64_t) };

ktune_status misses_open(miss_counts *misses, uint32_t size_count, bool wanted)
{
    misses->sizes.width = 2 * size_count;
    if (!wanted)
        return KTUNE_OK;
    void *counts = mmap(NULL, COUNT_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (counts == MAP_FAILED)
        return FAIL_MEMORY();
    /* A forked child counts from zero. Before Linux 4.14 this fails, and the child logs its parent's misses
     * too. */
    madvise(counts, COUNT_BYTES, MADV_WIPEONFORK);
    misses->counts = counts;
    return KTUNE_OK;
}

void misses_free(miss_counts *misses)
{
    keyset_free(&misses->sizes);
    if (misses->counts)
        munmap((void *)misses->counts, COUNT_BYTES);
}

ktune_status misses_register(miss_counts *misses, const kernel_instance *instance, uint32_t *number)
{
    if (!misses->counts)
        return KTUNE_OK;
    int64_t key[KTUNE_MAX_SIZES];
    for (uint32_t i = 0; i < instance->kernel->template->size_count; i++)
        key[i] = instance->kernel->template->sizes[i].key ? instance->sizes[i] : 0;
    if (misses->sizes.count == MAX_MISSES && !keyset_has(&misses->sizes, key)) {
        misses->overflowed = true;
        return KTUNE_OK;
    }
    TRY(keyset_add(&misses->sizes, key, number));
    ++*number;
    return KTUNE_OK;
}

static void write_line(const miss_counts *misses, const miss_subject *subject, uint32_t number,
                       uint64_t count, json_writer *line)
{
    const bound_kernel *kernel = subject->scope->kernel;
    const kernel_template *template = kernel->template;
    int64_t sizes[KTUNE_MAX_SIZES];
    memcpy(sizes, keyset_key(&misses->sizes, number), template->size_count * sizeof *sizes);
    line->needs_comma = false;
    json_open_object(line, NULL);
    json_write_string(line, "template", subject->template);
    json_write_string(line, "settings", kernel->key.settings);
    json_write_string(line, "backend", kernel->key.device.backend);
    json_write_string(line, "device", kernel->key.device.model);
    json_write_string(line, "where", subject->where);
    json_write_string(line, "tag", subject->scope->tag);
    json_write_boolean(line, "cold_cache", subject->scope->cold_cache);
    if (subject->scope->goal.objective)
        json_write_string(line, "objective", subject->scope->goal.objective);
    if (subject->scope->goal.require)
        json_write_string(line, "require", subject->scope->goal.require);
    json_open_object(line, "problem");
    for (uint32_t i = 0; i < template->size_count; i++)
        if (template->sizes[i].key && sizes[i] != template->sizes[i].implied)
            json_write_integer(line, template->sizes[i].name, sizes[i]);
    json_close_object(line);
    json_write_integer(line, "count", (int64_t)count);
    json_close_object(line);
    text_add(&line->out, "\n");
}

/* One write, so that the lines of processes that share the log do not mix. */
static ktune_status append(const char *path, const text *lines)
{
    TRY(text_status(lines));
    TRY(file_make_parents(path));
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    ssize_t written = file < 0 ? -1 : write(file, lines->data, lines->length);
    ktune_status status = written == (ssize_t)lines->length
                              ? KTUNE_OK
                              : FAIL(KTUNE_IO_FAILED, "cannot write the miss log %s: %s", path,
                                     strerror(written < 0 ? errno : ENOSPC));
    if (file >= 0)
        close(file);
    return status;
}

ktune_status misses_write(miss_counts *misses, const miss_subject *subject, const char *path,
                          const logger *log)
{
    if (misses->overflowed)
        log_write(log, KTUNE_LOG_WARNING, "%s missed at more than %d sizes; only the first are logged",
                  subject->scope->kernel->template->name, MAX_MISSES);
    misses->overflowed = false;
    uint64_t *written = calloc(misses->sizes.count + 1, sizeof *written);
    if (!written)
        return FAIL_MEMORY();
    json_writer lines = {0};
    for (uint32_t i = 0; i < misses->sizes.count; i++)
        if ((written[i] = atomic_load(&misses->counts[i])))
            write_line(misses, subject, i, written[i], &lines);
    ktune_status status = KTUNE_OK;
    if ((lines.out.length || lines.out.failed) && (status = append(path, &lines.out)))
        goto done;
    for (uint32_t i = 0; i < misses->sizes.count; i++)
        atomic_fetch_sub(&misses->counts[i], written[i]);
done:
    free(written);
    text_free(&lines.out);
    return status;
}
