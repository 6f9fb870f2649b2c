/* Warns of what the user must look at before the template is right. */
#include "tuner/init/draft.h"

static void report_switches(draft *state)
{
    text switches = {0};
    for (size_t i = 0; i < state->unit.code.uses.count; i++) {
        const macro_use *use = &state->unit.code.uses.items[i];
        bool in_kernel = use->at->offset > state->kernel->body.first[-1].offset &&
                         use->at->offset < state->kernel->body.end->offset;
        if (use->kind == MACRO_SWITCH && in_kernel && !macro_find(&state->unit.code.table, use->name) &&
            !strstr(text_string(&switches), use->name))
            text_join(&switches, ", ", use->name);
    }
    if (switches.length)
        log_write(state->log, KTUNE_LOG_INFO,
                  "left undefined, since only #ifdef tests them: %s. Write #if to tune one", switches.data);
    text_free(&switches);
}

static void report_fixed_shader(draft *state)
{
    bool has_parameters = false;
    EACH_SYMBOL (name, &state->store)
        has_parameters |= name->role == AS_PARAMETER && !name->alias;
    if (state->is_shader && !has_parameters)
        log_write(
            state->log, KTUNE_LOG_INFO,
            "found nothing to tune. Name a macro or a specialization constant as a parameter, or declare the "
            "local size with local_size_x_id");
}

static void warn_of_partial_results(draft *state, const draft_argument *buffer)
{
    if (buffer->kind == ARGUMENT_BUFFER && buffer->access != ACCESS_IN && buffer->access != ACCESS_SCRATCH &&
        quantity_has_role(draft_resolve(state, buffer->count.value), AS_PARAMETER))
        log_write(state->log, KTUNE_LOG_WARNING,
                  "the count of %s depends on the parameters, as with one result from each block, so its "
                  "contents may too. Sum it in a stage whose "
                  "\"role\" is \"check\", or give \"verify\" an \"expect\" that uses them",
                  buffer->name);
}

static bool is_toolkits(draft *state, const char *quoted)
{
    const char *name = draft_format(state, "%.*s", (int)strcspn(quoted + 1, "\""), quoted + 1);
    return code_word_in(name, state->language->toolkit_headers) ||
           code_word_in(name, "assert.h math.h float.h std*");
}

static bool is_varying(const symbol *name, const void *unused)
{
    (void)unused;
    return symbol_varies(name) && name->origin != FROM_UNKNOWN;
}

/* In the first thread, at the start of each loop. NULL if it depends on more. */
static const quantity *at_start(draft *state, const quantity *sum)
{
    sum = draft_resolve(state, sum);
    for (symbol *name; (name = quantity_find(sum, is_varying, NULL));)
        sum = quantity_replace(&state->store, sum, name, quantity_number(&state->store, 0));
    return sum && !sum->varies ? sum : NULL;
}

static void warn_of_negative_index(draft *state, const draft_argument *buffer)
{
    EACH_ACCESS (access, state) {
        int64_t offset = access->memory == buffer->memory && !quantity_has_origin(access->offset, FROM_LOAD)
                             ? quantity_estimate(at_start(state, access->offset), 0)
                             : 0;
        for (const guard *at = access->guards; at && offset < 0; at = at->next)
            offset = quantity_estimate(at_start(state, at->condition), 0) ? offset : 0;
        if (offset >= 0)
            continue;
        log_write(state->log, KTUNE_LOG_WARNING,
                  "the first thread seems to use %s[%lld], before the buffer's start. Correct a guessed "
                  "size, or pass "
                  "a \"pointer\" into a larger buffer",
                  buffer->name, (long long)(offset / MAXIMUM(buffer->declared.type.element.bytes, 1)));
        return;
    }
}

static void warn_of_random_constant(draft *state, const draft_argument *one)
{
    element_type type = one->declared.type.element;
    if (one->symbol && type.kind != ELEMENT_REAL && !draft_print(state, one->fill) && !one->input.path)
        log_write(state->log, KTUNE_LOG_WARNING,
                  "nothing tells what the constant %s holds, so it is random; give it a fill", one->name);
}

/* `own` has the tokens of the user's files, which are read when they are first needed. */
static bool is_used(draft *state, const symbol *name, code_span *own)
{
    bool found = name->is_mentioned || strstr(draft_entry(state), name->name);
    for (int axis = 0; axis < 3; axis++)
        found = found || quantity_has(draft_resolve(state, state->block[axis].value), name) ||
                quantity_has(draft_resolve(state, state->grid[axis].value), name);
    EACH_ARGUMENT (one, state)
        found = found || quantity_has(draft_resolve(state, one->count.value), name);
    if (found || (!own->first && code_read_span(&state->memory, state->body, own)))
        return true;
    CODE_EACH (at, *own)
        found = found || code_is(at, name->name);
    return found;
}

static void warn_of_unused(draft *state, const symbol *name, code_span *own)
{
    suggestion nearest = {.typed = name->name};
    if (!name->is_given || !name->role || is_used(state, name, own))
        return;
    EACH_SYMBOL (other, &state->store)
        if (other->role && !other->is_given && !other->alias)
            suggestion_offer(&nearest, other->name);
    error_set("neither the source nor the launch uses %s", name->name);
    suggestion_append(&nearest);
    log_write(state->log, KTUNE_LOG_WARNING, "%s", error_message());
}

static bool is_launched(const draft *state)
{
    code_span all = state->unit.code.tokens;
    CODE_EACH (at, all) {
        const code_token *after = code_is(at + 1, "<") && code_is(at, state->kernel->name)
                                      ? code_after_angles(at + 1, all.end)
                                      : at + 1;
        if (code_is(at, state->kernel->name) && code_is(after, "<<"))
            return true;
    }
    return false;
}

void draft_warn(draft *state)
{
    code_span own = {0};
    report_switches(state);
    report_fixed_shader(state);
    EACH_SYMBOL (name, &state->store)
        warn_of_unused(state, name, &own);
    CODE_EACH (at, state->unit.code.written)
        if (code_is(at, "include") && code_is(at - 1, "#") && *at[1].text == '"' &&
            !is_toolkits(state, at[1].text) && !state->compiled->has_compiled && !state->compiled->log.length)
            log_write(
                state->log, KTUNE_LOG_WARNING,
                "the header %s was not found; add its folder to the include path, and overwrite the template",
                at[1].text);
    EACH_SYMBOL (name, &state->store)
        if (name->role == AS_SETTING && !name->has_number && !name->count && !name->is_unused &&
            !name->alias && !name->is_boolean)
            log_write(state->log, KTUNE_LOG_WARNING,
                      "nothing tells what %s should be, so it is a setting of %lld", name->name,
                      (long long)name->number);
    EACH_ARGUMENT (one, state) {
        if (one->unknown_type)
            log_write(state->log, KTUNE_LOG_WARNING,
                      "%s has a type that ktune cannot work out (%s), and is written as %s", one->name,
                      one->unknown_type, one->type);
        warn_of_partial_results(state, one);
        warn_of_random_constant(state, one);
        if (one->kind == ARGUMENT_BUFFER)
            warn_of_negative_index(state, one);
    }
    if (state->compiled->doubts_host)
        log_write(
            state->log, KTUNE_LOG_WARNING,
            "the launch in the host code is not used, since ktune found no valid configuration with it");
    if (state->host_code.unit && !state->site.found)
        log_write(state->log, KTUNE_LOG_WARNING, "found no launch of %s in %s", state->kernel->name,
                  *state->request->lists[INIT_LAUNCHES]);
    else if (!state->site.found && is_launched(state))
        log_write(state->log, KTUNE_LOG_WARNING,
                  "cannot follow the host code to the launch of %s, so it is not used", state->kernel->name);
    if (state->compiled->log.length)
        log_write(state->log, KTUNE_LOG_WARNING, "the default configuration does not compile:\n%s",
                  state->compiled->log.data);
}
