/* Tells what was read from the source, and what was guessed. */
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

void draft_report(draft *state)
{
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
