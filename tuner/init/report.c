/* Tells what was read from the source, what was guessed, and what the user must fix. */
#include "tuner/init/draft.h"

typedef struct topic {
    const char *title;
    text names, details;
} topic;

enum {
    SIZES,
    VALUES,
    COUNTS,
    ACCESSES,
    FILLS,
    TEXTURES,
    SCALARS,
    BLOCK,
    GRID,
    SHARED,
    CONSTRAINTS,
    TOPIC_COUNT
};

static void note(draft *state, topic *list, const char *name, const char *detail)
{
    text_join(&list->names, ", ", name);
    text_join(&list->details, ", ", *name ? draft_format(state, "%s=%s", name, detail) : detail);
}

static void note_symbol(draft *state, topic topics[], const symbol *name)
{
    const char *number = name->word ? name->word : draft_format(state, "%lld", (long long)name->number);
    if (name->is_given || name->alias || name->is_unused || !name->role)
        return;
    if (name->role == AS_PARAMETER && name->count)
        note(state, &topics[VALUES], name->name,
             draft_format(state, "%lld..%lld", (long long)name->values[0],
                          (long long)name->values[name->count - 1]));
    else if (!name->has_number)
        note(state, &topics[name->role == AS_SIZE ? SIZES : VALUES], name->name,
             name->follows ? draft_print(state, (fact){.value = name->follows}) : number);
}

static void note_argument(draft *state, topic topics[], const draft_argument *one, evidence by)
{
    if (one->kind != ARGUMENT_SCALAR && one->count.by == by)
        note(state, &topics[COUNTS], one->name, draft_print(state, one->count));
    if (by == GUESSED && one->kind == ARGUMENT_BUFFER && one->access_by == by && one->access != ACCESS_IN)
        note(state, &topics[ACCESSES], one->name, one->access == ACCESS_OUT ? "out" : "inout");
    if (by == GUESSED && one->is_texture && one->target)
        note(state, &topics[TEXTURES], one->name, "point/clamp");
    if (one->fill.by == by && draft_print(state, one->fill))
        note(state, &topics[FILLS], one->name, draft_print(state, one->fill));
    for (size_t i = 0; i < one->scalar_count; i++) {
        const draft_scalar *scalar = &one->scalars[i];
        if (scalar->value.by == by && !scalar->target &&
            (!one->is_stand_in || (one->unknown_type && !i) || by == READ) &&
            !(scalar->whole && scalar->whole->role == AS_SIZE && !scalar->whole->alias))
            note(state, &topics[SCALARS], scalar->name, draft_print(state, scalar->value));
    }
}

/* The caller frees the texts. */
static void gather(draft *state, evidence by, topic topics[TOPIC_COUNT])
{
    static const char *const titles[] = {
        "the sizes",    "the values of the macros",  "the counts",     "the access",
        "the contents", "the modes of the textures", "the scalars",    "the block",
        "the grid",     "the dynamic shared memory", "the constraints"};
    for (int i = 0; i < TOPIC_COUNT; i++)
        topics[i] = (topic){.title = titles[i]};
    EACH_SYMBOL (name, &state->store)
        if (by == GUESSED)
            note_symbol(state, topics, name);
    EACH_ARGUMENT (one, state)
        note_argument(state, topics, one, by);
    for (int which = BLOCK; which <= GRID; which++) {
        const fact *axes = which == BLOCK ? state->block : state->grid;
        evidence least = GIVEN;
        for (int axis = 0; axis < draft_count_axes(state); axis++)
            least = MINIMUM(least, axes[axis].by);
        for (int axis = 0; least == by && axis < draft_count_axes(state); axis++)
            note(state, &topics[which], "", draft_print(state, axes[axis]));
        text_truncate(&topics[which].names, 0);
    }
    if (state->dynamic_shared_bytes.by == by && draft_print(state, state->dynamic_shared_bytes))
        note(state, &topics[SHARED], "", draft_print(state, state->dynamic_shared_bytes));
    for (size_t i = 0; i < state->constraint_count; i++) {
        if (state->constraints[i].condition.by != by)
            continue;
        text_join(&topics[CONSTRAINTS].names, ", ", state->constraints[i].name);
        text_join(&topics[CONSTRAINTS].details, "; ", draft_print(state, state->constraints[i].condition));
    }
}

const char *draft_list_guesses(draft *state)
{
    topic topics[TOPIC_COUNT];
    text all = {0};
    gather(state, GUESSED, topics);
    for (topic *one = topics; one < topics + TOPIC_COUNT; one++) {
        if (one->details.length)
            text_join(&all, "; ",
                      one->names.length ? draft_format(state, "%s (%s)", one->title, one->names.data)
                                        : one->title);
        text_free(&one->names);
        text_free(&one->details);
    }
    return draft_keep(state, &all);
}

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

static void report_faults(draft *state)
{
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
    }
    if (state->compiled->doubts_host)
        log_write(
            state->log, KTUNE_LOG_WARNING,
            "the launch in the host code is not used, since ktune found no valid configuration with it");
    if (state->host_code.unit && !state->site.found)
        log_write(state->log, KTUNE_LOG_WARNING, "found no launch of %s in %s", state->kernel->name,
                  *state->request->lists[INIT_LAUNCHES]);
    if (state->compiled->log.length)
        log_write(state->log, KTUNE_LOG_WARNING, "the default configuration does not compile:\n%s",
                  state->compiled->log.data);
}

void draft_report(draft *state)
{
    report_switches(state);
    report_faults(state);
    for (int by = READ; by >= GUESSED; by--) {
        topic topics[TOPIC_COUNT];
        gather(state, (evidence)by, topics);
        for (topic *one = topics; one < topics + TOPIC_COUNT; one++) {
            if (one->details.length)
                log_write(state->log, KTUNE_LOG_INFO, "%s %s: %s", by == READ ? "read" : "guessed",
                          one->title, one->details.data);
            text_free(&one->names);
            text_free(&one->details);
        }
    }
    if (!state->reference && !(state->request->lists[INIT_EXPECTED] && *state->request->lists[INIT_EXPECTED]))
        log_write(state->log, KTUNE_LOG_INFO,
                  "outputs are compared with the default configuration's until you add \"verify\"");
}
