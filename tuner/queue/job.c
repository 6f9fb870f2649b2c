#include "tuner/queue/job.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/name.h"
#include "kernels/template/data_override.h"
#include "kernels/template/load.h"
#include "solver/space.h"
#include "tuner/client/goal_check.h"
#include "tuner/client/public_kernel.h"

static void write_strings(json_writer *json, const char *key, const char *const *strings)
{
    json_open_list(json, key);
    for (; *strings; strings++)
        if (**strings)
            json_write_string(json, NULL, *strings);
    json_close_list(json);
}

static bool has_objective(const ktune_tune_options *options)
{
    return options->objective && *options->objective && strcmp(options->objective, "time") != 0;
}

static bool has_requirement(const ktune_tune_options *options)
{
    return options->require && *options->require;
}

int job_format_of(const job_request *request)
{
    return has_objective(&request->options) || has_requirement(&request->options) ? JOB_FORMAT_GOALS
                                                                                  : JOB_FORMAT_FIRST;
}

ktune_status job_write_order(const job_request *request, const kernel_template *template,
                             const int64_t *sizes, uint32_t given, text *order)
{
    const ktune_tune_options *options = &request->options;
    json_writer json = {.out = *order};
    json_open_object(&json, NULL);
    json_open_object(&json, "problem");
    for (uint32_t i = 0; i < template->size_count; i++)
        if (given >> i & 1)
            json_write_integer(&json, template->sizes[i].name, sizes[i]);
    json_close_object(&json);
    write_strings(&json, "set", request->settings);
    write_strings(&json, "where", options->conditions);
    json_write_string(&json, "tag", options->tag ? options->tag : "");
    json_write_string(&json, "strategy", options->strategy ? options->strategy : "");
    json_write_string(&json, "engine", options->engine ? options->engine : engine_names[ENGINE_AUTO]);
    json_write_integer(&json, "max_evals", options->max_evaluations);
    json_write_integer(&json, "seed", (int64_t)options->seed);
    json_write_real(&json, "time", options->max_seconds);
    json_write_real(&json, "timeout", options->timeout_seconds);
    json_write_real(&json, "compile_timeout", options->compile_timeout_seconds);
    json_write_boolean(&json, "retry", options->retry);
    json_write_boolean(&json, "cold_cache", options->cold_cache);
    /* Only where set, since a job's text is what tells it from one that is queued already. */
    if (options->skip_audit)
        json_write_boolean(&json, "skip_audit", true);
    if (options->sanitize)
        json_write_boolean(&json, "sanitize", true);
    if (options->skip_analysis)
        json_write_boolean(&json, "skip_analysis", true);
    if (options->analysis_seconds > 0)
        json_write_real(&json, "analysis_time", options->analysis_seconds);
    if (has_objective(options))
        json_write_string(&json, "objective", options->objective);
    if (has_requirement(options))
        json_write_string(&json, "require", options->require);
    json_close_object(&json);
    *order = json.out;
    return text_status(order);
}

static ktune_status find_member(const json_document *order, const char *key, int types, const cJSON **node)
{
    *node = json_member(order->root, key);
    return *node && (*node)->type & types
               ? KTUNE_OK
               : JSON_FAIL(order, order->root, "\"%s\" is missing, or of the wrong kind", key);
}

static ktune_status read_string(const json_document *order, const char *key, arena *memory,
                                const char **result)
{
    const cJSON *node = NULL;
    TRY(find_member(order, key, cJSON_String, &node));
    return (*result = arena_string(memory, node->valuestring)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status read_strings(const json_document *order, const char *key, arena *memory,
                                 const char ***result)
{
    const cJSON *list = NULL;
    TRY(find_member(order, key, cJSON_Array, &list));
    const char **next = *result = ARENA_NEW(memory, const char *, json_count(list) + 1);
    JSON_EACH (item, list) {
        if (!cJSON_IsString(item))
            return JSON_FAIL(order, item, "expected a string");
        if (!next || !(*next++ = arena_string(memory, item->valuestring)))
            return KTUNE_NO_MEMORY;
    }
    return next ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status read_count(const json_document *order, const char *key, int64_t *result)
{
    const cJSON *node = NULL;
    TRY(find_member(order, key, cJSON_Number, &node));
    return json_integer(order, node, result) && *result >= 0 ? KTUNE_OK
                                                             : JSON_FAIL(order, node, "expected a count");
}

static ktune_status read_seconds(const json_document *order, const char *key, double *result)
{
    const cJSON *node = NULL;
    TRY(find_member(order, key, cJSON_Number, &node));
    *result = node->valuedouble;
    return isfinite(*result) && *result >= 0 ? KTUNE_OK
                                             : JSON_FAIL(order, node, "expected a number of seconds");
}

static ktune_status read_truth(const json_document *order, const char *key, int *result)
{
    const cJSON *node = NULL;
    TRY(find_member(order, key, cJSON_True | cJSON_False, &node));
    *result = cJSON_IsTrue(node);
    return KTUNE_OK;
}

static ktune_status read_options(const json_document *order, arena *memory, ktune_tune_options *options)
{
    const char **conditions = NULL;
    int64_t seed = 0;
    options->struct_size = sizeof *options;
    TRY(read_strings(order, "where", memory, &conditions));
    options->conditions = conditions;
    TRY(read_string(order, "strategy", memory, &options->strategy));
    if (!*options->strategy)
        options->strategy = NULL;
    TRY(read_string(order, "engine", memory, &options->engine));
    TRY(read_count(order, "seed", &seed));

    options->seed = (uint64_t)seed;
    TRY(read_string(order, "tag", memory, &options->tag));
    TRY(read_count(order, "max_evals", &options->max_evaluations));
    TRY(read_seconds(order, "time", &options->max_seconds));
    TRY(read_seconds(order, "timeout", &options->timeout_seconds));
    TRY(read_seconds(order, "compile_timeout", &options->compile_timeout_seconds));
    TRY(read_truth(order, "retry", &options->retry));
    options->skip_audit = cJSON_IsTrue(json_member(order->root, "skip_audit"));
    options->sanitize = cJSON_IsTrue(json_member(order->root, "sanitize"));
    options->skip_analysis = cJSON_IsTrue(json_member(order->root, "skip_analysis"));
    if (json_member(order->root, "analysis_time"))
        TRY(read_seconds(order, "analysis_time", &options->analysis_seconds));
    if (json_member(order->root, "objective"))
        TRY(read_string(order, "objective", memory, &options->objective));
    if (json_member(order->root, "require"))
        TRY(read_string(order, "require", memory, &options->require));
    return read_truth(order, "cold_cache", &options->cold_cache);
}

static ktune_status read_sizes(const json_document *order, bound_job *job)
{
    const kernel_template *template = job->kernel->template;
    const char *names[KTUNE_MAX_SIZES + 1] = {0};
    const cJSON *sizes = NULL;
    for (uint32_t i = 0; i < template->size_count; i++)
        names[i] = template->sizes[i].name;
    TRY(find_member(order, "problem", cJSON_Object, &sizes));
    JSON_EACH (item, sizes) {
        int index = 0;
        TRY(name_choose(item->string, names, "size", KTUNE_INVALID_INPUT, &index));
        if (!json_integer(order, item, &job->sizes[index]))
            return JSON_FAIL(order, item, "expected a whole number");
        job->given |= 1U << index;
    }
    return KTUNE_OK;
}

static ktune_status load_template(const text *files, kernel_template **template)
{
    file_set carried = {0};
    ktune_status status = file_set_unpack(&carried, text_string(files), files->length);
    size_t first = 0;
    while (first < carried.files.count && data_override_is_choice(&carried.files.items[first]))
        first++;
    if (status)
        goto done;
    status = first < carried.files.count ? template_load(carried.files.items[first].path, &carried, template)
                                         : FAIL(KTUNE_INVALID_INPUT, "the job has no template");
done:
    file_set_free(&carried);
    return status;
}

static ktune_status bind_order(bound_job *job, const json_document *order, const text *files,
                               const device_info *device)
{
    const char **settings = NULL;
    kernel_template *template = NULL;
    TRY(read_options(order, &job->memory, &job->options));
    TRY(read_strings(order, "set", &job->memory, &settings));

    TRY(load_template(files, &template));
    TRY(kernel_open(template, device, settings, &job->kernel));
    TRY(kernel_restrict_all(job->kernel, WHERE_NAME, job->options.conditions, &job->memory,
                            &job->constraints));
    TRY(goal_check(job->kernel, &job->options));
    return read_sizes(order, job);
}

ktune_status job_open(bound_job *job, const char *order, const text *files, const device_info *device)
{
    *job = (bound_job){0};
    json_document document = {0};
    ktune_status status = json_parse(&document, "the job's order", order);
    if (!status)
        status = bind_order(job, &document, files, device);
    json_free(&document);
    return status;
}

void job_close(bound_job *job)
{
    kernel_close(job->kernel);
    arena_free(&job->memory);
    *job = (bound_job){0};
}
