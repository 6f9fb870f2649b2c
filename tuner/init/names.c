/* The names that the template ends up with. */
#include "tuner/init/draft.h"

/* Those that have become certain are left out. */
static void name_constraints(draft *state)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->constraint_count; i++) {
        draft_constraint rule = state->constraints[i];
        const char *stem = rule.name;
        int64_t truth = 0;
        rule.condition.value = draft_resolve(state, rule.condition.value);
        bool is_needed =
            rule.condition.text ||
            (rule.condition.value && !(quantity_is_number(rule.condition.value, &truth) && truth));
        for (size_t k = 0, number = 2; k < kept; k++) {
            is_needed = is_needed && (rule.condition.text ||
                                      state->constraints[k].condition.value != rule.condition.value);
            if (strcmp(state->constraints[k].name, rule.name) == 0)
                rule.name = draft_format(state, "%s_%zu", stem, number++);
        }
        if (is_needed)
            state->constraints[kept++] = rule;
    }
    state->constraint_count = kept;
}

void draft_settle_names(draft *state)
{
    EACH_SYMBOL (name, &state->store) {
        if (name->role == AS_PARAMETER && name->count == 1 && !name->is_given)
            name->role =
                name->origin == FROM_MACRO || name->origin == FROM_TEMPLATE ? AS_SETTING : AS_NOTHING;
        if (!name->role && !name->alias && name->origin < FROM_DEVICE)
            name->alias = quantity_number(&state->store, name->number);
    }
    /* A macro must keep its name, so any other gives way. */
    EACH_ARGUMENT (one, state) {
        const char *name = one->name;
        one->name = "";
        one->name = one->kind == ARGUMENT_SCALAR && !expr_is_keyword(name)
                        ? name
                        : draft_free_name(state, name, NULL);
    }
    for (symbol_origin origin = FROM_HOST; origin <= FROM_NOWHERE; origin++)
        EACH_SYMBOL (name, &state->store)
            if (name->origin == origin && name->role == AS_SIZE && !name->alias)
                name->name = draft_free_name(state, name->name, name);
    name_constraints(state);
    for (size_t i = 0; i < state->item_count; i++) {
        template_item *item = &state->items[i];
        if (item->name && item->name->alias && !quantity_is_number(draft_symbol(state, item->name), NULL))
            item->define = draft_free_macro(state, draft_format(state, "%s_value", item->name->name));
    }
}

const char *draft_entry(draft *state)
{
    text entry = {0};
    text_add(&entry, state->kernel_name);
    for (size_t i = 0; i < state->item_count; i++) {
        const template_item *item = &state->items[i];
        size_t cast = item->name ? strlen(item->text) - strlen(item->name->name) : 0;
        const char *argument = item->define                           ? item->define
                               : item->name && item->name->is_inlined ? item->name->word
                               : item->name && item->name->alias
                                   ? draft_print(state, (fact){.value = item->name->alias})
                                   : item->text + cast;
        text_format(&entry, "%s%.*s%s%s", i ? ", " : "<", (int)cast, item->text, argument ? argument : "1",
                    i + 1 < state->item_count ? "" : ">");
    }
    return draft_keep(state, &entry);
}

static const draft_argument *find_counterpart(draft *state, const draft_argument *wanted, size_t position)
{
    EACH_ARGUMENT (one, state)
        if (one->kind == wanted->kind && one->declared.name && wanted->declared.name &&
            strcmp(one->declared.name, wanted->declared.name) == 0)
            return one;
    return position < state->argument_count && state->arguments[position].kind == wanted->kind
               ? &state->arguments[position]
               : NULL;
}

/* A reference gets no parameters, so its own become numbers, and its sizes become the main kernel's. */
ktune_status draft_adopt_reference(draft *state)
{
    draft *reference = state->reference;
    EACH_ARGUMENT (one, reference) {
        const draft_argument *same = find_counterpart(state, one, (size_t)(one - reference->arguments));
        if (one->owner)
            continue;
        if (!same)
            return FAIL(KTUNE_INVALID_ARGUMENT, "the reference %s takes %s, which %s has no argument for",
                        reference->kernel->name, one->name, state->kernel->name);
        one->name = same->name;
        for (size_t i = 0; i < MINIMUM(one->scalar_count, same->scalar_count); i++) {
            symbol *own = one->scalars[i].whole
                              ? quantity_as_symbol(draft_symbol(reference, one->scalars[i].whole))
                              : NULL;
            const char *passed = draft_print(state, same->scalars[i].value);
            if (own && passed && own->role == AS_SIZE) {
                own->name = name_is_identifier(passed) ? passed : draft_format(state, "(%s)", passed);
                own->origin = FROM_DEVICE;
            }
        }
    }
    EACH_SYMBOL (own, &reference->store) {
        bool is_shared = own->origin >= FROM_DEVICE;
        EACH_SYMBOL (name, &state->store)
            is_shared |= name->role && name->role != AS_PARAMETER && !name->alias &&
                         strcmp(name->name, own->name) == 0;
        own->is_inlined = !is_shared && own->word;
        if (!is_shared && !own->alias)
            own->alias = quantity_number(&reference->store, own->number);
    }
    for (size_t i = 0; i < reference->item_count; i++)
        reference->items[i].define = NULL;
    return KTUNE_OK;
}
