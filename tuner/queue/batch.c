#include "tuner/queue/batch.h"

#include <stdlib.h>
#include <string.h>

#include "device/profile/profile.h"
#include "kernels/source/version.h"
#include "kernels/template/data_override.h"
#include "planner/analysis/preflight.h"

/* The server takes 1 GiB at most, and every worker process holds a copy. */
enum { MAX_PACKED_BYTES = 256 << 20 };

static const char REPLAY[] = "replay";

/* A recording would answer any template, so it gets only the jobs that name it, or that nothing else can run.
 */
static bool goes_to_replay(const kernel_template *template, const char *named)
{
    return named ? strcmp(named, REPLAY) == 0 : !template->stage_count;
}

static const char *named_backend(const batch_destination *to, const char *words)
{
    for (size_t i = 0; backends[i] && !to->backend; i++)
        if (selector_has_word(words, backends[i]->name))
            return backends[i]->name;
    return to->backend || !selector_has_word(words, REPLAY) ? to->backend : REPLAY;
}

/* Expanding a source brings its includes into the template's file set. */
static ktune_status gather_sources(kernel_template *template, const char *named, text *suited)
{
    if (template->unrunnable_reason)
        return FAIL(KTUNE_INVALID_INPUT, "%s", template->unrunnable_reason);
    if (!template->stage_count)
        return FAIL(KTUNE_INVALID_INPUT, "%s has no stages to run; it can be tuned only on a recording",
                    template->path);
    for (size_t i = 0; backends[i]; i++) {
        const kernel_language *language = language_named(backends[i]->language);
        if (named ? strcmp(named, backends[i]->name) != 0 || !template_may_compile_in(template, language)
                  : !template_has_sources(template, language))
            continue;
        for (size_t k = 0; k < template->stages.count; k++)
            TRY(source_expand(template, &template->stages.items[k], language, NULL, &(stage_source){0}));
        text_join(suited, " ", backends[i]->name);
    }
    if (!suited->length)
        return FAIL(KTUNE_INVALID_INPUT, "%s has no sources for %s", template->path,
                    named ? named : "any one backend");
    return KTUNE_OK;
}

static ktune_status choose_devices(job_batch *batch, kernel_template *template, const batch_destination *to)
{
    selector *wanted = &batch->wanted;
    wanted->model = arena_string(&batch->memory, to->model ? to->model : "");
    wanted->words = selector_words(&batch->memory, to->words ? to->words : "");
    if (!wanted->model || !wanted->words)
        return KTUNE_NO_MEMORY;
    if (to->words && !*wanted->words)
        return FAIL(KTUNE_INVALID_ARGUMENT, "'%s' names no device; write such words as h100, sm_90 or cuda",
                    to->words);
    const char *named = named_backend(to, wanted->words);
    if (named && strcmp(named, wanted->words) == 0)
        wanted->words = "";
    text suited = {0};
    ktune_status status = KTUNE_OK;
    if (goes_to_replay(template, named))
        text_add(&suited, REPLAY);
    else
        status = gather_sources(template, named, &suited);
    wanted->backends = text_keep(&suited, &batch->memory);
    return status || wanted->backends ? status : KTUNE_NO_MEMORY;
}

static ktune_status pack_files(job_batch *batch, kernel_template *template)
{
    TRY(template->unrunnable_reason ? KTUNE_OK : version_of_data(template, NULL, &(hash){0}));
    size_t bytes = 0;
    batch->files_identity = hash_start();
    for (size_t i = 0; i < template->files.files.count; i++) {
        const stored_file *file = &template->files.files.items[i];
        if ((bytes += file->length) > MAX_PACKED_BYTES)
            return FAIL(KTUNE_INVALID_INPUT, "with %s, the job's files exceed the limit of %d MiB",
                        file->path, MAX_PACKED_BYTES >> 20);
        if (data_override_is_choice(file))
            hash_string(&batch->files_identity, file->path);
        hash_integer(&batch->files_identity, (int64_t)file->length);
        hash_bytes(&batch->files_identity, file->data, file->length);
    }
    file_set_pack(&template->files, &batch->files);
    return text_status(&batch->files);
}

/* Lists of values may depend on the device, so the request stands if any suited profile accepts it. */
static ktune_status check_request(job_batch *batch, const char *order, const device_info *like)
{
    if (like)
        return job_open(&batch->checked, order, &batch->files, like);
    device_info device;
    ktune_status status = KTUNE_NO_DEVICE;
    for (size_t i = 0; profile_name(i) && status; i++) {
        const char *name = arena_format(&batch->memory, "profile:%s", profile_name(i));
        TRY(name ? device_open(name, &device) : KTUNE_NO_MEMORY);
        if (!selector_has_word(batch->wanted.backends, device.properties.backend))
            continue;
        job_close(&batch->checked);
        status = job_open(&batch->checked, order, &batch->files, &device);
    }
    if (status != KTUNE_NO_DEVICE)
        return status;
    TRY(device_open("none", &device));
    return job_open(&batch->checked, order, &batch->files, &device);
}

static const char *join_conditions(arena *memory, const char *const *conditions)
{
    text joined = {0};
    for (size_t i = 0; conditions[i]; i++)
        text_format(&joined, conditions[1] ? "%s(%s)" : "%s%s", i ? " and " : "", conditions[i]);
    return text_keep(&joined, memory);
}

ktune_status batch_open(job_batch *batch, kernel_template *template, const job_request *request,
                        const batch_destination *to)
{
    *batch = (job_batch){.request = *request};
    batch->conditions = join_conditions(&batch->memory, request->options.conditions);
    TRY(batch->conditions ? choose_devices(batch, template, to) : KTUNE_NO_MEMORY);
    TRY(pack_files(batch, template));
    text order = {0};
    ktune_status status = job_write_order(request, template, NULL, 0, &order);
    if (!status)
        status = check_request(batch, order.data, to->like);
    text_free(&order);
    if (!status && request->options.tag && strcmp(request->options.tag, batch->checked.options.tag) != 0)
        return FAIL(KTUNE_INVALID_ARGUMENT, "a job's tag must be UTF-8");
    return status;
}

/* With defaults written out, so that giving a default and leaving it out are the same job. */
static ktune_status identify(const job_batch *batch, const kernel_instance *instance, hash *identity)
{
    job_request plain = batch->request;
    plain.settings = (const char *[]){instance->kernel->key.settings, NULL};
    text order = {0};
    ktune_status status =
        job_write_order(&plain, instance->kernel->template, instance->sizes, ALL_SIZES, &order);
    const char *parts[] = {text_string(&order), batch->wanted.backends, batch->wanted.model,
                           batch->wanted.words};
    *identity = batch->files_identity;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash_string(identity, parts[i]);
    text_free(&order);
    return status;
}

/* Where the compiler is not at hand, the worker does it. */
static ktune_status compile_on(const job_batch *batch, const char *order, const device_info *device,
                               const int64_t *sizes)
{
    bound_job job = {0};
    kernel_instance instance = {0};
    text compilers = {0};
    ktune_status status = KTUNE_OK;
    /* The request itself has passed on some device already. */
    if (!job_open(&job, order, &batch->files, device) &&
        !instance_open(&instance, job.kernel, job.constraints, sizes, ALL_SIZES))
        status = preflight_here(&instance, NULL, &compilers, &(size_t){0});
    text_free(&compilers);
    instance_close(&instance);
    job_close(&job);
    return status == KTUNE_NO_DEVICE ? KTUNE_OK : status;
}

/* Lists the newest two architectures that the job may get, among the profiles of a backend whose compiler
 * needs no device. A source may be for the older one and not the newer. */
static ktune_status list_profiles(job_batch *batch, const backend *owner, bool any, device_info found[2],
                                  size_t *count)
{
    size_t total = 0;
    while (profile_name(total))
        total++;
    for (*count = 0; total-- > 0 && *count < 2;) {
        device_info *next = &found[*count];
        selector offered;
        const char *name = arena_format(&batch->memory, "profile:%s", profile_name(total));
        TRY(name ? device_open(name, next) : KTUNE_NO_MEMORY);
        TRY(selector_of_device(&next->properties, &batch->memory, &offered));
        selector wanted = any ? (selector){batch->wanted.backends, "", ""} : batch->wanted;
        *count += next->backend == owner && !backend_compiler(next->backend)->needs_device &&
                  selector_accepts(&wanted, &offered) &&
                  (!*count || strcmp(found[0].properties.arch, next->properties.arch) != 0);
    }
    return KTUNE_OK;
}

/* An error in the source or in a reference is reported now, and not after the wait for a device. */
static ktune_status check_source(job_batch *batch, const char *order, const int64_t *sizes)
{
    device_info devices[2];
    size_t count = 0;
    if (batch->jobs.count || template_is_builtin(batch->checked.kernel->template))
        return KTUNE_OK;
    for (size_t i = 0; backends[i] && !count; i++)
        TRY(list_profiles(batch, backends[i], false, devices, &count));
    /* A device that no profile describes may still be of that backend, unless the job has others too. */
    if (!count && !strchr(batch->wanted.backends, ' '))
        TRY(list_profiles(batch, backend_named(batch->wanted.backends), true, devices, &count));
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < count && (status || !i); i++)
        status = compile_on(batch, order, &devices[i], sizes);
    return status;
}

ktune_status batch_add(job_batch *batch, const int64_t *sizes, uint32_t given)
{
    const bound_kernel *kernel = batch->checked.kernel;
    batch_job job;
    kernel_instance instance;
    text order = {0}, pairs = {0};
    ktune_status status = instance_open(&instance, kernel, batch->checked.constraints, sizes, given);
    if (status)
        goto done;
    if ((status = identify(batch, &instance, &job.identity)))
        goto done;
    if ((status = job_write_order(&batch->request, kernel->template, sizes, given, &order)))
        goto done;
    status = check_source(batch, order.data, instance.sizes);
    kernel_print_sizes(kernel, instance.sizes, &pairs);
done:
    instance_close(&instance);
    job.order = text_keep(&order, &batch->memory);
    job.sizes = text_keep(&pairs, &batch->memory);
    TRY(status);
    return job.order && job.sizes ? ARRAY_PUSH(&batch->jobs, job) : KTUNE_NO_MEMORY;
}

void batch_close(job_batch *batch)
{
    job_close(&batch->checked);
    text_free(&batch->files);
    free(batch->jobs.items);
    arena_free(&batch->memory);
}
