#include "db/store/facts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"

bool series_share_device_model(const series_key *a, const series_key *b)
{
    return strcmp(a->device.backend, b->device.backend) == 0 &&
           strcmp(a->device.model, b->device.model) == 0 &&
           strcmp(a->device.architecture, b->device.architecture) == 0 &&
           a->device.compute_units == b->device.compute_units;
}

hash study_key_hash(const study_key *key)
{
    const series_key *series = &key->series;
    const char *fields[] = {series->kernel,
                            series->settings,
                            series->version,
                            series->device.backend,
                            series->device.model,
                            series->device.architecture,
                            series->device.driver,
                            series->compiler,
                            series->tag,
                            series->timing,
                            series->rule,
                            series->data,
                            key->sizes};
    hash id = hash_start();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        hash_string(&id, fields[i]);
    hash_integer(&id, series->device.compute_units);
    return id;
}

size_t pair_length(const char *pairs)
{
    size_t length = 0;
    for (bool quoted = false; pairs[length] && (quoted || pairs[length] != ','); length++) {
        quoted = quoted != (pairs[length] == '\'');
        length += pairs[length] == '\\' && pairs[length + 1];
    }
    return length;
}

/* Only new stamps point here. */
static const char this_version[] = KTUNE_VERSION;

bool stamp_is_new(const stamp *made)
{
    return made->ktune_version == this_version;
}

ktune_status stamp_now(stamp *result)
{
    static _Thread_local char host[256];
    const char *named = getenv("KTUNE_HOST");
    for (size_t i = 0; named && named[i]; i++)
        if (i == sizeof host - 1 || (unsigned char)named[i] <= ' ' || (unsigned char)named[i] > '~')
            return FAIL(KTUNE_INVALID_ARGUMENT,
                        "KTUNE_HOST must be at most %zu printable ASCII characters, without spaces",
                        sizeof host - 1);
    *result =
        (stamp){.host = named && *named ? named : host, .ktune_version = this_version, .date = clock_date()};
    if (getentropy(&result->id, sizeof result->id) != 0 || gethostname(host, sizeof host - 1) != 0)
        return FAIL(KTUNE_IO_FAILED, "cannot make an id for a result: %s", strerror(errno));
    return KTUNE_OK;
}
