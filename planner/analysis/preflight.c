#include "planner/analysis/preflight.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "device/diagnostic.h"
#include "kernels/source/tokens.h"
#include "planner/instance/fit.h"
#include "planner/instance/launch.h"

enum { SAMPLED = 256, FEW_TRIES = 3, MOST_TRIES = 32 };
/* Until the first has passed, any other configuration is tried; after it, only one with a fresh value. */
static const double QUICK_SECONDS = 1.5, LONGEST_SECONDS = 10;

typedef struct preflight {
    kernel_instance *instance;
    const uint32_t *first;
    stage_compiler how;
    /* Of the space without the caller's conditions, since an error is the source's only if it is everywhere.
     */
    keyset sample;
    bool is_whole_space;
    /* For the stage in hand. */
    bool tried[SAMPLED + 1];
    keyset values_tried;
    text first_log, shared_errors;
} preflight;

void preflight_take_notes(const compile_report *report, stage_notes *notes)
{
    *notes = (stage_notes){.read_tree = report->read_tree};
    snprintf(notes->compiler, sizeof notes->compiler, "%s", report->compiler ? report->compiler : "");
    snprintf(notes->passed_over, sizeof notes->passed_over, "%s",
             report->passed_over ? report->passed_over : "");
    snprintf(notes->idle_constants, sizeof notes->idle_constants, "%s",
             report->idle_constants ? report->idle_constants : "");
}

static ktune_status compile_here(void *context, kernel_instance *instance, const uint32_t *config,
                                 uint32_t stage, stage_notes *notes)
{
    arena memory = {0};
    build compiled;
    instance_select_for_stage(instance, config, stage);
    ktune_status status = fit_request(instance, stage, NULL, &memory, &compiled);
    if (!status) {
        status = fit_compile(instance, stage, &compiled);
        preflight_take_notes(compiled.request.report, notes);
        *(size_t *)context += !status && !compiled.request.report->from_cache;
    }
    text_free(&compiled.binary);
    arena_free(&memory);
    return status;
}

static ktune_status draw_sample(preflight *state)
{
    constraint_system whole = state->instance->hard;
    random_state random = random_seeded(1);
    space *valid = NULL;
    whole.constraints = state->instance->kernel->constraints.items;
    whole.constraint_count = state->instance->kernel->constraints.hard_count;
    ktune_status status = keyset_add(&state->sample, state->first, NULL);
    if (status || (status = space_open(&whole, &(solver_options){.repeatable = true}, &valid)))
        goto done;
    status = space_sample(valid, &random, SAMPLED, &state->sample);
    state->is_whole_space = space_diagram(valid) && state->sample.count <= SAMPLED;
done:
    space_close(valid);
    return status;
}

static ktune_status has_stage(const preflight *state, const uint32_t *config, uint32_t stage, bool *active)
{
    const template_stage *declared = &state->instance->kernel->template->stages.items[stage];
    instance_select(state->instance, config);
    return instance_holds(state->instance, declared->when, declared->place, active);
}

static bool may_change_code(const bound_kernel *kernel, uint32_t stage, uint32_t parameter)
{
    const template_stage *declared = &kernel->template->stages.items[stage];
    const stage_source *source = &kernel->sources[stage];
    bool may = declared->define_count > 0;
    for (uint32_t i = 0; i < declared->option_count; i++)
        may = may || declared->options[i].tree;
    for (size_t i = 0; i < source->macros.count; i++) {
        const stage_macro *macro = &source->macros.items[i];
        may = may || !macro->is_number; /* its value may name the parameter */
        if (macro->slot == SLOT_PARAMETERS + parameter)
            may = may || (source->tree.root ? source->uses[i].in_tree : source->uses[i].in_flat);
    }
    return may;
}

/* How many of its values could change the stage's code, and have not been tried. */
static uint32_t count_fresh(const preflight *state, uint32_t stage, const uint32_t *config)
{
    uint32_t fresh = 0;
    for (uint32_t i = 0; i < state->instance->kernel->parameter_count; i++)
        fresh += !keyset_has(&state->values_tried, (uint32_t[]){i, config[i]}) &&
                 may_change_code(state->instance->kernel, stage, i);
    return fresh;
}

/* The configuration with the stage that has the most fresh values, and at least `least`; else NULL. */
static ktune_status choose_next(preflight *state, uint32_t stage, uint32_t least, const uint32_t **config)
{
    uint32_t best = 0;
    bool active = false;
    if (!state->tried[0])
        TRY(has_stage(state, state->first, stage, &active));
    *config = active ? state->first : NULL;
    TRY(*config || state->sample.count ? KTUNE_OK : draw_sample(state));
    for (uint32_t i = 1; !*config && i < state->sample.count; i++) {
        uint32_t fresh = count_fresh(state, stage, keyset_key(&state->sample, i));
        TRY(has_stage(state, keyset_key(&state->sample, i), stage, &active));
        if (active && !state->tried[i] && fresh >= least) {
            best = i;
            least = fresh + 1;
        }
    }
    state->tried[0] = state->tried[best] = true;
    *config = best ? keyset_key(&state->sample, best) : *config;
    for (uint32_t i = 0; *config && i < state->instance->kernel->parameter_count; i++)
        TRY(keyset_add(&state->values_tried, (uint32_t[]){i, (*config)[i]}, NULL));
    return KTUNE_OK;
}

static const macro_reach *reach_of(const stage_source *source, size_t macro, bool of_tree)
{
    return of_tree ? &source->tree.reach[macro] : &source->uses[macro].outline;
}

static ktune_status blame_source(const preflight *state, uint32_t stage, size_t tries)
{
    const template_stage *declared = &state->instance->kernel->template->stages.items[stage];
    error_set("%s: %s does not compile", declared->place,
              declared->role == ROLE_REFERENCE ? "the reference" : "the source");
    if (tries > 1)
        error_append(" in any of the %zu configurations tried", tries);
    error_append(":\n%s", text_string(&state->first_log));
    const stage_source *source = &state->instance->kernel->sources[stage];
    for (size_t i = 0; i < source->macros.count; i++) {
        const char *name = source->macros.items[i].name,
                   *place = reach_of(source, i, source->tree.root)->declared_at;
        if (place && diagnostic_quotes_name(text_string(&state->first_log), name))
            error_append(
                "\n%s declares the name %s, so the template's macro is not defined where that applies", place,
                name);
    }
    return KTUNE_COMPILE_FAILED;
}

static bool code_varies(const bound_kernel *kernel, uint32_t stage)
{
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        if (kernel->parameters[i].count > 1 && may_change_code(kernel, stage, i))
            return kernel->template->stages.items[stage].role != ROLE_REFERENCE;
    return false;
}

static void note_failure(preflight *state, bool is_first)
{
    if (is_first) {
        text_truncate(&state->first_log, 0);
        text_add(&state->first_log, error_message());
        diagnostic_list_errors(error_message(), &state->shared_errors);
    }
    diagnostic_keep_shared(&state->shared_errors, error_message());
}

/* `notes` stays empty unless the stage compiles. */
static ktune_status check_stage(preflight *state, uint32_t stage, stage_notes *notes)
{
    const bound_kernel *kernel = state->instance->kernel;
    const uint32_t *config = NULL;
    double start = clock_seconds(), spent = 0;
    size_t tries = 0;
    bool rejects_values = false;
    memset(state->tried, 0, sizeof state->tried);
    keyset_free(&state->values_tried);
    TRY(choose_next(state, stage, 0, &config));
    while (config && tries < MOST_TRIES && (tries < FEW_TRIES || spent < LONGEST_SECONDS)) {
        stage_notes found = {0};
        ktune_status status = state->how.compile(state->how.context, state->instance, config, stage, &found);
        if (status != KTUNE_COMPILE_FAILED) {
            *notes = found;
            return status == KTUNE_OUT_OF_RESOURCES || status == KTUNE_UNDECIDED ? KTUNE_OK : status;
        }
        note_failure(state, !tries++);
        if (!code_varies(kernel, stage))
            return blame_source(state, stage, tries);
        if (!state->shared_errors.length)
            return text_status(&state->shared_errors);
        /* An assertion may well pass for only a few configurations, so then nothing but all of them will do.
         */
        rejects_values = diagnostic_rejects_values(state->shared_errors.data, kernel->sources[stage].outline);
        spent = clock_seconds() - start;
        TRY(choose_next(state, stage, !rejects_values && spent > QUICK_SECONDS, &config));
        if (rejects_values && state->sample.count > MOST_TRIES && tries >= FEW_TRIES)
            return KTUNE_OK;
    }
    return tries && (!rejects_values || (!config && state->is_whole_space))
               ? blame_source(state, stage, tries)
               : KTUNE_OK;
}

static bool shapes_launch(const kernel_template *template, const template_stage *stage, uint32_t slot)
{
    bool does =
        expr_find_variable(stage->dynamic_shared_bytes, slot, 1) || expr_find_variable(stage->when, slot, 1);
    for (int axis = 0; axis < 3; axis++)
        does = does || expr_find_variable(stage->block[axis], slot, 1) ||
               expr_find_variable(stage->grid[axis], slot, 1);
    for (uint32_t i = 0; i < stage->arguments.count; i++)
        does = does || expr_find_variable(template->arguments[stage->arguments.items[i]].value, slot, 1);
    return does;
}

static void warn_of_hidden_macros(const bound_kernel *kernel, uint32_t stage, bool read_tree,
                                  const logger *log)
{
    const stage_source *source = &kernel->sources[stage];
    for (size_t i = 0; i < source->macros.count; i++) {
        const stage_macro *macro = &source->macros.items[i];
        const macro_reach *reach = reach_of(source, i, read_tree);
        if (macro->choice && reach->declared_at && !reach->is_seen && !macro->is_in_entry &&
            !shapes_launch(kernel->template, &kernel->template->stages.items[stage], macro->slot))
            log_write(
                log, KTUNE_LOG_WARNING,
                "%s does not reach the code, since %s declares that name itself. If that is a C++ template's "
                "parameter, pass it in \"entry\"",
                macro->name, reach->declared_at);
    }
}

/* A module's stage is offered every parameter, even one that is meant for another stage. */
static void warn_of_idle_constants(const bound_kernel *kernel, uint32_t stage, const char *idle,
                                   const logger *log)
{
    const template_stage *declared = &kernel->template->stages.items[stage];
    if (kernel->sources[stage].module.data && kernel->template->stage_count > 1)
        return;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        uint32_t slot = SLOT_PARAMETERS + i;
        bool is_used = shapes_launch(kernel->template, declared, slot) ||
                       expr_find_variable(declared->warp_size, slot, 1);
        for (uint32_t k = 0; k < declared->define_count; k++)
            is_used = is_used || expr_find_variable(declared->defines[k].tree, slot, 1);
        if (!is_used && kernel->parameters[i].count > 1 && code_word_in(kernel->parameters[i].name, idle))
            log_write(log, KTUNE_LOG_WARNING,
                      "%s does not reach the code, which has no specialization constant of that name. If the "
                      "module has "
                      "no names, give the constant's number under \"constants\"",
                      kernel->parameters[i].name);
    }
}

/* Where the compiler read more than the version covers, an edit there must not reuse results. */
static void take_notes(const stage_source *source, const stage_notes *notes, const logger *log,
                       text *compilers)
{
    if (!*notes->compiler)
        return;
    if (!strstr(text_string(compilers), notes->compiler)) {
        text_join(compilers, ", ", notes->compiler);
        log_write(log, KTUNE_LOG_INFO, "compiled with %s%s%s", notes->compiler,
                  *notes->passed_over ? ", since " : "", notes->passed_over);
    }
    if (notes->read_tree && source->flat.body)
        text_format(compilers, " (files %.8s)", hash_hex(source->tree.digest).text + 24);
}

/* A built-in is known to compile, but without a compiler, only the cache tells which one has compiled it. */
static bool has_compiler(const bound_kernel *kernel)
{
    text version = {0};
    bool is_there = kernel->compiler->version(&kernel->device.properties, &version) == KTUNE_OK;
    text_free(&version);
    return is_there;
}

ktune_status preflight_run(kernel_instance *instance, const uint32_t *first, stage_compiler how,
                           const logger *log, text *compilers)
{
    const bound_kernel *kernel = instance->kernel;
    preflight state = {.instance = instance,
                       .first = first,
                       .how = how,
                       .sample.width = kernel->parameter_count,
                       .values_tried.width = 2};
    instance_select(instance, first);
    TRY(kernel->sources ? launch_check_targets(instance) : KTUNE_OK);
    ktune_status status = KTUNE_OK;
    bool is_needed = kernel->sources && (!template_is_builtin(kernel->template) || !has_compiler(kernel));
    for (uint32_t i = 0; i < kernel->template->stages.count && is_needed; i++) {
        stage_notes notes = {0};
        if ((status = check_stage(&state, i, &notes)))
            break;
        take_notes(&kernel->sources[i], &notes, log, compilers);
        warn_of_hidden_macros(kernel, i, notes.read_tree, log);
        warn_of_idle_constants(kernel, i, notes.idle_constants, log);
    }
    keyset_free(&state.sample);
    keyset_free(&state.values_tried);
    text_free(&state.first_log);
    text_free(&state.shared_errors);
    return status ? status : text_status(compilers);
}

ktune_status preflight_here(kernel_instance *instance, const logger *log, text *compilers, size_t *compiled)
{
    uint32_t first[KTUNE_MAX_PARAMETERS] = {0};
    space *valid = NULL;
    ktune_status status = space_open(&instance->hard, &(solver_options){.repeatable = true}, &valid);
    if (!status)
        status = space_nearest(valid, instance->kernel->defaults, first);
    space_close(valid);
    if (status)
        return status == KTUNE_NO_CONFIGURATION || status == KTUNE_UNDECIDED ? KTUNE_OK : status;
    status = preflight_run(instance, first, (stage_compiler){compile_here, compiled}, log, compilers);
    return status == KTUNE_COMPILE_FAILED ? KTUNE_INVALID_INPUT : status;
}
