/* A .facts file under its right name, which is read whole or not at all. */
#include "db/sync/fact_file.h"
#include "tests/fuzz/fuzz.h"

static char folder[] = "/tmp/ktune-fuzz-XXXXXX", path[sizeof folder + 64];

static const char *path_of(hash name)
{
    snprintf(path, sizeof path, "%s/%s.facts", folder, hash_hex(name).text);
    return path;
}

static void remove_folder(void)
{
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    REQUIRE(*path || (mkdtemp(folder) && !atexit(remove_folder)));
    hash name = hash_start();
    hash_bytes(&name, data, size);
    REQUIRE(!symlink(fuzz_file(data, size), path_of(name)));
    keyset ancestors = FACT_FILE_NAMES, peeked = FACT_FILE_NAMES;
    text batch = {0};
    ktune_status peek = fact_file_read_ancestors(folder, name, &peeked);
    if (fact_file_read(folder, name, &ancestors, &batch))
        REQUIRE(!batch.length && !ancestors.count);
    else
        REQUIRE(!peek && peeked.count == ancestors.count);
    unlink(path);
    keyset_free(&ancestors);
    keyset_free(&peeked);
    text_free(&batch);
    return 0;
}
