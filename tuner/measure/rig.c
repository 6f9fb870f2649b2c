#include "tuner/measure/rig.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "planner/fit.h"
#include "tuner/measure/host_data.h"

static void enter(const rig *bench, phase next)
{
    bench->announce(bench->in_reference && next != PHASE_HOST ? PHASE_REFERENCE : next);
}

static ktune_status need_session(rig *bench)
{
    const device_info *on = &bench->bound->on;
    bench->data.at = &bench->at;
    return bench->data.session ? KTUNE_OK : on->backend->open(on->index, &bench->data.session);
}

static void unload(rig *bench, loaded_config *loaded)
{
    for (uint32_t i = 0; i < loaded->count; i++)
        bench->bound->on.backend->unload(bench->data.session, loaded->calls[i].function);
    loaded->count = 0;
}

void rig_free(rig *bench)
{
    for (size_t i = 0; i < WORKER_SLOTS; i++)
        unload(bench, &bench->slots[i]);
    for (size_t i = 0; i < TEMPLATE_MAX_ARGUMENTS; i++)
        text_free(&bench->expected[i]);
    text_free(&bench->actual);
    buffers_free(&bench->data);
    instance_close(&bench->at);
    if (bench->data.session)
        bench->bound->on.backend->close(bench->data.session);
}

/* Each binary follows its length. */
static ktune_status build_stage(rig *bench, const ktune_stage *shape, resources *used, text *binaries)
{
    const device_info *on = &bench->bound->on;
    arena memory = {0};
    text binary = {0};
    compile_request source;
    ktune_status status = fit_request(&bench->at, shape->index, &memory, &source);
    enter(bench, PHASE_COMPILE);
    if (!status)
        status = on->backend->compile(bench->data.session, &on->facts, &source, &binary, used);
    text_append(binaries, &binary.length, sizeof binary.length);
    text_append(binaries, binary.data, binary.length);
    text_free(&binary);
    arena_free(&memory);
    return status ? status : launch_check_resources(&on->facts, shape, used);
}

static ktune_status build(rig *bench, const request *order, compiled_config *report, text *binaries)
{
    if (!bench->bound->on.backend->compiles_offline)
        TRY(need_session(bench));
    instance_select(&bench->at, order->config);
    for (uint32_t i = 0; i < bench->bound->source->stage_count; i++) {
        ktune_stage shape;
        bool active = false;
        TRY(instance_stage(&bench->at, i, &active, &shape));
        if (active)
            TRY(build_stage(bench, &shape, &report->stages[i], binaries));
    }
    report->fits = true;
    return text_status(binaries);
}

/* `binaries` moves past the stage's own, unless it points to NULL. */
static ktune_status load_stage(rig *bench, stage_call *call, const char **binaries, resources *used)
{
    const device_info *on = &bench->bound->on;
    text binary = {0};
    if (*binaries) {
        memcpy(&binary.length, *binaries, sizeof binary.length);
        binary.data = (char *)*binaries + sizeof binary.length;
        *binaries = binary.data + binary.length;
    }
    arena memory = {0};
    compile_request source;
    ktune_status status = fit_request(&bench->at, call->shape.index, &memory, &source);
    enter(bench, PHASE_COMPILE);
    if (!status)
        status = on->backend->load(call->session, &on->facts, &source, binary.data ? &binary : NULL,
                                   &call->function, used);
    arena_free(&memory);
    return status;
}

static ktune_status load(rig *bench, const uint32_t *config, uint32_t first, uint32_t count,
                         const char *binaries, loaded_config *loaded, compiled_config *report)
{
    TRY(need_session(bench));
    unload(bench, loaded);
    memcpy(loaded->config, config, sizeof loaded->config);
    instance_select(&bench->at, config);
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS] = {{0}};
    TRY(launch_bind(&bench->at, arguments));
    for (uint32_t i = 0; i < count; i++) {
        stage_call *call = &loaded->calls[loaded->count];
        bool active = false;
        *call = (stage_call){.bound = bench->bound,
                             .session = bench->data.session,
                             .queue = bench->bound->on.backend->queue(bench->data.session)};
        TRY(instance_stage(&bench->at, first + i, &active, &call->shape));
        if (!active)
            continue;
        TRY(load_stage(bench, call, &binaries, &report->stages[i]));
        loaded->count++;
        TRY(launch_check_arguments(call, arguments));
        TRY(launch_check_resources(&bench->bound->on.facts, &call->shape, &report->stages[i]));
    }
    report->fits = true;
    return KTUNE_OK;
}

static stage_role role_of(const stage_call *call)
{
    return call->bound->source->stages.items[call->shape.index].role;
}

/* Runs every stage once, each by itself, so that making its machine code is not held against its time limit.
 */
static ktune_status run_once(rig *bench, const loaded_config *loaded)
{
    const backend *driver = bench->bound->on.backend;
    enter(bench, PHASE_HOST);
    TRY(buffers_select(&bench->data, loaded->config));
    TRY(buffers_refresh(&bench->data));
    for (uint32_t i = 0; i < loaded->count; i++) {
        enter(bench, PHASE_COMPILE);
        TRY(launch_symbols(&loaded->calls[i], bench->data.arguments));
        TRY(launch_stage(&loaded->calls[i], bench->data.arguments));
        TRY(driver->await_start(bench->data.session));
        enter(bench, PHASE_RUN);
        TRY(driver->finish(bench->data.session));
    }
    enter(bench, PHASE_HOST);
    return KTUNE_OK;
}

/* Takes as expected what other stages leave in output `index`, or for ANY_VALUE in each output that has
 * nothing else to be compared with. */
static ktune_status expect_from_stages(rig *bench, const uint32_t *config, uint32_t first, uint32_t count,
                                       uint32_t index)
{
    const template *source = bench->bound->source;
    loaded_config reference = {0};
    compiled_config report;
    text complaint = {0};
    bench->in_reference = true;
    ktune_status status = load(bench, config, first, count, NULL, &reference, &report);
    if (!status)
        status = run_once(bench, &reference);
    if (!status && !(status = buffers_inspect(&bench->data, &complaint)) && complaint.length)
        status = FAIL(KTUNE_INVALID_INPUT, "it %s", complaint.data);
    for (uint32_t i = 0; i < source->argument_count && !status; i++)
        if (index == ANY_VALUE ? template_compares_with_default(source, i) : i == index)
            status = buffers_read(&bench->data, i, &bench->expected[i]);
    /* Compared with that, a kernel that does nothing would be right. */
    if (!status && index != ANY_VALUE && bench->expected[index].length &&
        memcmp(bench->expected[index].data, bench->data.inputs[index].data, bench->expected[index].length) ==
            0) {
        bench->idle_reference = true;
        if (source->arguments[index].access == ACCESS_OUT && !source->arguments[index].fill &&
            !source->arguments[index].fill_file)
            status = FAIL(KTUNE_INVALID_INPUT, "it never writes %s", source->arguments[index].name);
    }
    bench->in_reference = false;
    unload(bench, &reference);
    text_free(&complaint);
    if (status == KTUNE_COMPILE_FAILED || status == KTUNE_OUT_OF_RESOURCES || status == KTUNE_KERNEL_FAULT)
        status = KTUNE_INVALID_INPUT; /* not the fault of the configuration under test */
    return status ? FAIL_AT(status, "%s: the reference failed: ",
                            index == ANY_VALUE ? source->path : source->checks[index].place)
                  : KTUNE_OK;
}

static ktune_status prepare_expected(rig *bench, const request *order, const uint32_t *config)
{
    const template *source = bench->bound->source;
    TRY(buffers_select(&bench->data, config));
    hash key = bench->data.inputs_key;
    hash_bytes(&key, order->baseline, order->has_baseline ? sizeof order->baseline : 0);
    if (memcmp(&key, &bench->expected_key, sizeof key) == 0)
        return KTUNE_OK;
    bench->expected_key = (hash){0};
    bench->idle_reference = false;
    for (uint32_t i = 0; i < source->argument_count; i++) {
        const template_check *check = &source->checks[i];
        text_truncate(&bench->expected[i], 0);
        if (check->reference_count) {
            TRY(expect_from_stages(bench, config, check->first_reference, check->reference_count, i));
        } else if (check->expect || check->file) {
            char *room = text_extend(&bench->expected[i], bench->data.arguments[i].bytes);
            TRY(room ? host_expect(&bench->at, i, bench->data.arguments, bench->data.inputs, room)
                     : FAIL_MEMORY());
        }
    }
    if (order->has_baseline)
        TRY(expect_from_stages(bench, order->baseline, 0, source->stage_count, ANY_VALUE));
    bench->expected_key = key;
    return KTUNE_OK;
}

static ktune_status verify(rig *bench, const request *order, reply *answer, text *complaint)
{
    const template *source = bench->bound->source;
    const loaded_config *loaded = &bench->slots[order->slot];
    enter(bench, PHASE_HOST);
    TRY(prepare_expected(bench, order, loaded->config));
    TRY(run_once(bench, loaded));
    TRY(buffers_inspect(&bench->data, complaint));
    answer->constant = bench->idle_reference;
    answer->damaged = complaint->length > 0;
    for (uint32_t i = 0; i < source->argument_count && !complaint->length; i++) {
        if (!argument_is_output(&source->arguments[i]))
            continue;
        TRY(buffers_read(&bench->data, i, &bench->actual));
        TRY(host_compare(&bench->at, i, &bench->actual, &bench->expected[i], complaint));
        if (template_compares_with_default(source, i))
            answer->constant |= host_is_constant(bench->bound->types[i],
                                                 order->has_baseline ? &bench->expected[i] : &bench->actual);
        else if (source->checks[i].reference_count && !complaint->length &&
                 host_is_constant(bench->bound->types[i], &bench->expected[i]))
            answer->constant |= bench->actual.length > bench->bound->types[i].scalar_bytes;
    }
    answer->wrong = complaint->length > 0;
    return KTUNE_OK;
}

static ktune_status enqueue_role(rig *bench, const loaded_config *loaded, stage_role role)
{
    for (uint32_t i = 0; i < loaded->count; i++) {
        /* Constant memory is set outside the timed span, unless a stage before may have filled it. */
        const stage_call *call = &loaded->calls[i];
        if (role == ROLE_SETUP || (i > 0 && role_of(call) == role && role_of(call - 1) == role))
            TRY(launch_symbols(call, bench->data.arguments));
        if (role_of(call) == role)
            TRY(launch_stage(call, bench->data.arguments));
    }
    return KTUNE_OK;
}

static ktune_status sample(rig *bench, const request *order, double *time_ms)
{
    const backend *driver = bench->bound->on.backend;
    const loaded_config *loaded = &bench->slots[order->slot];
    TRY(buffers_select(&bench->data, loaded->config));
    enter(bench, PHASE_RUN);
    for (int pass = order->warm_up ? 0 : 1; pass < 2; pass++) {
        TRY(buffers_restore(&bench->data));
        TRY(enqueue_role(bench, loaded, ROLE_SETUP));
        if (pass == 0)
            TRY(enqueue_role(bench, loaded, ROLE_RUN));
    }
    if (order->cold)
        TRY(buffers_flush_cache(&bench->data));
    TRY(driver->finish(bench->data.session));
    enter(bench, PHASE_RUN);
    TRY(driver->timer_start(bench->data.session));
    ktune_status status = KTUNE_OK;
    for (uint32_t i = 0; i < order->launches && !status; i++)
        status = enqueue_role(bench, loaded, ROLE_RUN);
    ktune_status stopped = driver->timer_stop(bench->data.session, time_ms);
    *time_ms /= order->launches;
    return status ? status : stopped;
}

static ktune_status run_probe(rig *bench, backend_function *function, device_buffer cell, int32_t token)
{
    const backend *driver = bench->bound->on.backend;
    backend_session *session = bench->data.session;
    const uint32_t one[] = {1, 1, 1};
    int32_t found = 0;
    TRY(driver->launch(
        session, driver->queue(session), function,
        &(launch_request){
            one, one, (launch_argument[]){{&cell, sizeof cell, true}, {&token, sizeof token, false}}, 2}));
    TRY(driver->finish(session));
    TRY(driver->read(session, cell, 0, &found, sizeof found));
    return found == token ? KTUNE_OK : FAIL(KTUNE_DEVICE_FAILED, "a trivial kernel gave a wrong result");
}

static ktune_status probe(rig *bench)
{
    const device_info *on = &bench->bound->on;
    TRY(need_session(bench));
    int32_t token = (int32_t)(hash_mix((uint64_t)clock_date() * 65536 + (uint64_t)getpid()) >> 34) + 1;
    text source = {0};
    text_format(&source,
                "%s void ktune_probe(%s int *cell, int token) { *cell = token == %d ? token : 0; }\n",
                on->backend->dialect == LANGUAGE_CUDA ? "extern \"C\" __global__" : "__kernel",
                on->backend->dialect == LANGUAGE_CUDA ? "" : "__global", token);
    backend_function *function = NULL;
    device_buffer cell = {0};
    resources used;
    enter(bench, PHASE_COMPILE);
    ktune_status status = on->backend->load(
        bench->data.session, &on->facts,
        &(compile_request){.source = text_string(&source), .entry = "ktune_probe"}, NULL, &function, &used);
    if (!status && !(status = on->backend->allocate(bench->data.session, sizeof token, &cell))) {
        status = run_probe(bench, function, cell, token);
        on->backend->release(bench->data.session, cell);
    }
    if (function)
        on->backend->unload(bench->data.session, function);
    text_free(&source);
    return status;
}

ktune_status rig_serve(rig *bench, const request *order, const text *attached, reply *answer, text *result)
{
    instance_close(&bench->at);
    TRY(instance_open(&bench->at, bench->bound, bench->bound->constraints, order->sizes, ALL_SIZES));
    switch (order->kind) {
    case REQUEST_BUILD:
        return build(bench, order, &answer->report, result);
    case REQUEST_LOAD:
        return load(bench, order->config, 0, bench->bound->source->stage_count,
                    attached->length ? attached->data : NULL, &bench->slots[order->slot], &answer->report);
    case REQUEST_VERIFY:
        return verify(bench, order, answer, result);
    case REQUEST_SAMPLE:
        return sample(bench, order, &answer->time_ms);
    default:
        return probe(bench);
    }
}
