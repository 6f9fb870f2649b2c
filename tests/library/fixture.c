#include "tests/library/fixture.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "db/ranking/transaction.h"
#include "kernels/template/load.h"
#include "planner/instance/kernel.h"

const ktune_file tile_files[2] = {
    {"tile.json",
     "{\"ktune\": 1, \"name\": \"tile\", \"settings\": {\"SCALE\": 1.5},"
     " \"problem\": {\"m\": 64, \"n\": {\"default\": \"m\"}, \"stride\": {\"default\": \"n\", \"key\": "
     "false}},"
     " \"parameters\": {\"BLOCK\": [32, 64, 128, 256, 512, 1024], \"VECTOR\": [1, 2, 4], \"KIB\": [1, 128],"
     "  \"MODE\": [\"atomic\", \"scratch\"]},"
     " \"derived\": {\"blocks\": \"ceil_div(n, BLOCK * VECTOR)\", \"quarter\": \"SCALE * 0.25\"},"
     " \"constraints\": {\"whole_vectors\": \"n % VECTOR == 0 and stride % VECTOR == 0\"},"
     " \"arguments\": {\"y\": {\"type\": \"float\", \"count\": \"m * stride\", \"access\": \"out\"},"
     "  \"sums\": {\"type\": \"float\", \"count\": \"n if MODE == 'scratch' else 0\", \"access\": "
     "\"scratch\"},"
     "  \"a\": {\"type\": \"float\", \"value\": 2.5, \"runtime\": true},"
     "  \"length\": {\"type\": \"int32\", \"value\": \"n\"}},"
     " \"stages\": [{\"source\": \"tile.cu\", \"entry\": \"tile\","
     "  \"arguments\": [\"y\", \"sums\", \"a\", \"length\"], \"block\": [\"BLOCK\"], \"grid\": [\"blocks\", "
     "\"m\"],"
     "  \"dynamic_shared_bytes\": \"KIB * 1024\"}]}"},
    {"tile.cu",
     "extern \"C\" __global__ void tile(float *y, float *sums, float a, int n) { *y = BLOCK; }\n"}};

ktune *library;
text warnings;
static char folder[4096];

void check_status(ktune_status wanted, ktune_status got, const char *file, int line)
{
    if (got != wanted)
        fail_msg("%s:%d: '%s' and not '%s': %s", file, line, ktune_status_name(got),
                 ktune_status_name(wanted), ktune_error_message());
}

void write_file(const char *path, const void *data, size_t length)
{
    ASSERT_OK(file_replace(path, data, length));
}

int enter_folder(void **state)
{
    (void)state;
    const char *variables[] = {"KTUNE_DB", "KTUNE_MISS_LOG", "KTUNE_CACHE", "XDG_DATA_HOME",
                               "XDG_CACHE_HOME"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    snprintf(folder, sizeof folder, "%s/ktune-test-XXXXXX", P_tmpdir);
    if (!mkdtemp(folder) || chmod(folder, 0755) || chdir(folder) || mkdir("store", 0755))
        return -1;
    for (size_t i = 0; i < COUNT_OF(tile_files); i++)
        write_file(tile_files[i].name, tile_files[i].text, strlen(tile_files[i].text));
    return 0;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

void close_library(void)
{
    ktune_close(library);
    library = NULL;
    text_free(&warnings);
}

int leave_folder(void **state)
{
    (void)state;
    close_library();
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void record(store *db, const bound_kernel *kernel, const result *given)
{
    char sizes[64], config[96];
    snprintf(sizes, sizeof sizes, "m=%lld,n=%lld", (long long)given->m, (long long)given->n);
    snprintf(config, sizeof config, "BLOCK=%d,KIB=%d,MODE='%s',VECTOR=%d", given->block,
             MAXIMUM(given->kib, 1), given->scratch ? "scratch" : "atomic", MAXIMUM(given->vector, 1));
    study_key key = {kernel->key, sizes};
    key.series.device.driver = given->driver ? given->driver : key.series.device.driver;
    key.series.version = given->version ? given->version : key.series.version;
    key.series.tag = given->tag ? given->tag : "";
    key.series.timing = given->cold ? "cold" : "warm";
    measurement fact = {.config = config,
                        .status = given->status,
                        .metrics.time.time_ms = given->time_ms > 0 ? given->time_ms : 1,
                        .metrics.work = 1};
    ASSERT_OK(stamp_now(&fact.made));
    ASSERT_OK(store_add_measurement(db, &key, &fact, NULL));
    if (!given->unfinished)
        ASSERT_OK(store_add_completion(db, &key, &fact.made));
}

void record_all(const result *results, size_t count)
{
    store *db = NULL;
    ASSERT_OK(store_open(DATABASE, STORE_WRITE, &db));
    ASSERT_OK(store_begin(db, STORE_WRITE));
    for (size_t i = 0; i < count; i++) {
        device_info device;
        kernel_template *template = NULL;
        bound_kernel *kernel = NULL;
        ASSERT_OK(device_open(results[i].device ? results[i].device : "profile:a100", &device));
        ASSERT_OK(template_load("tile.json", NULL, &template));
        ASSERT_OK(kernel_open(template, &device, NULL, &kernel));
        record(db, kernel, &results[i]);
        kernel_close(kernel);
    }
    ASSERT_OK(store_end(db, KTUNE_OK));
    store_close(db);
}

static void keep_warning(void *context, ktune_log_level level, const char *message)
{
    if (level == KTUNE_LOG_WARNING)
        text_join(context, "\n", message);
}

ktune_options logging_options(void)
{
    return (ktune_options){.struct_size = sizeof(ktune_options),
                           .database = DATABASE,
                           .cache = "cache",
                           .log = keep_warning,
                           .log_context = &warnings};
}

ktune_kernel *open_tile(const char *device)
{
    ktune_options options = logging_options();
    ktune_device *opened = NULL;
    ktune_kernel *tile = NULL;
    if (!library)
        ASSERT_OK(ktune_open(&options, &library));
    ASSERT_OK(ktune_device_open(library, device ? device : "profile:a100", &opened));
    ASSERT_OK(ktune_kernel_open(opened, "tile.json", NULL, &tile));
    return tile;
}

ktune_kernel *view_of(ktune_kernel *base, ktune_view options)
{
    ktune_kernel *view = NULL;
    options.struct_size = sizeof options;
    ASSERT_OK(ktune_kernel_view(base, &options, &view));
    return view;
}

ktune_plan best(ktune_kernel *tile, int64_t m, int64_t n)
{
    ktune_plan plan;
    ASSERT_OK(ktune_best(tile, (int64_t[]){m, n}, 2, &plan));
    return plan;
}

int64_t value_of(const ktune_plan *plan, const char *name)
{
    int64_t number = 0;
    ASSERT_OK(ktune_plan_int(plan, name, &number));
    return number;
}

bool same_plan(const ktune_plan *a, const ktune_plan *b)
{
    size_t start = offsetof(ktune_plan, origin);
    return memcmp((const char *)a + start, (const char *)b + start, sizeof *a - start) == 0;
}
