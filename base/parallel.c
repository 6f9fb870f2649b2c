#include "base/parallel.h"

#include <sched.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/background_thread.h"
#include "base/text.h"

typedef struct part {
    parallel_part work;
    void *context;
    size_t first, count;
    background_thread thread;
    bool has_thread;
    ktune_status status;
    text message;
} part;

size_t parallel_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static void *run_part(void *context)
{
    part *own = context;
    if ((own->status = own->work(own->context, own->first, own->count)))
        text_add(&own->message, error_message());
    return NULL;
}

ktune_status parallel_run(size_t count, size_t least, parallel_part work, void *context)
{
    size_t width = count / least < 2 ? 1 : MINIMUM(count / least, parallel_cores());
    if (width == 1)
        return work(context, 0, count);
    part *parts = calloc(width, sizeof *parts);
    if (!parts)
        return FAIL_MEMORY();
    for (size_t i = 0, each = count / width; i < width; i++) {
        parts[i] = (part){.work = work,
                          .context = context,
                          .first = i * each,
                          .count = i + 1 < width ? each : count - i * each};
        parts[i].has_thread = i && background_thread_start(&parts[i].thread, run_part, &parts[i]) == 0;
    }
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < width; i++) {
        if (parts[i].has_thread)
            background_thread_end(&parts[i].thread);
        else if (!status)
            run_part(&parts[i]);
        if (!status && parts[i].status)
            status = FAIL(parts[i].status, "%s", text_string(&parts[i].message));
        text_free(&parts[i].message);
    }
    free(parts);
    return status;
}
