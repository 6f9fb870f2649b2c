/* Infers problem sizes from a kernel's body: which variable follows which grid axis, and its upper bound. */
#include "base/number.h"
#include "tuner/init/draft.h"

enum { MAX_POWER = 4 };

int draft_find_size(const draft *state, const char *name)
{
    for (size_t i = 0; i < state->size_count; i++)
        if (strcmp(state->sizes[i], name) == 0)
            return (int)i;
    return -1;
}

static draft_local *find_local(draft *state, const code_token *name)
{
    for (size_t i = 0; i < state->local_count && !code_in(name - 1, ". ->"); i++)
        if (code_is(name, state->locals[i].name))
            return &state->locals[i];
    return NULL;
}

unsigned draft_axis_of(const code_token *at, const char *words)
{
    static const char *const axes[] = {"x 0", "y 1", "z 2"};
    for (unsigned axis = 0; axis < 3 && code_in(at, words) && code_in(at + 1, ". ("); axis++)
        if (code_in(at + 2, axes[axis]))
            return 1U << axis;
    return 0;
}

static void add_factor(draft_local *local, const char *factor)
{
    size_t i = 0;
    while (local->factors[i] && strcmp(local->factors[i], factor) != 0)
        i++;
    if (i < DRAFT_MAX_FACTORS)
        local->factors[i] = factor;
}

static bool is_constant_factor(draft *state, const code_token *at)
{
    const draft_macro *macro = draft_find_macro(state, draft_word(state, at));
    return (code_is(at - 1, "*") || code_is(at + 1, "*")) &&
           (macro ? macro->role != AS_TYPE && !draft_names_size(macro->name)
                  : at->text[strspn(at->text, "0123456789")] == '\0');
}

static void trace_local(draft *state, draft_local *local)
{
    CODE_EACH (at, local->value) {
        const draft_local *from = find_local(state, at);
        local->block_axes |=
            from ? from->block_axes : draft_axis_of(at, "blockIdx get_group_id get_global_id");
        local->thread_axes |=
            from ? from->thread_axes : draft_axis_of(at, "threadIdx get_local_id get_global_id");
        local->spans_blocks |=
            from ? from->spans_blocks : code_in(at, "blockDim get_local_size get_global_id");
        for (size_t i = 0; from && from->block_axes && from->factors[i]; i++)
            add_factor(local, from->factors[i]);
        if (is_constant_factor(state, at))
            add_factor(local, draft_word(state, at));
    }
}

static void find_locals(draft *state)
{
    code_span body = state->kernel->body;
    CODE_EACH (at, body) {
        if (!code_is_name(at) || !code_is(at + 1, "=") || code_in(at - 1, ". ->") || find_local(state, at) ||
            state->local_count == DRAFT_MAX_LOCALS)
            continue;
        draft_local local = {.name = at->text,
                             .value = {at + 2, code_find((code_span){at + 2, body.end}, ", ; )")}};
        /* What is loaded from memory no longer follows an axis. */
        if (code_find(local.value, "[") == local.value.end)
            trace_local(state, &local);
        state->locals[state->local_count++] = local;
    }
}

/* Whether a thread's own index is compared with the name. */
static bool bounds_an_axis(draft *state, const char *name)
{
    CODE_EACH (at, state->kernel->body) {
        const draft_local *local = code_in(at + 1, "< >=") && strcmp(draft_word(state, at + 2), name) == 0
                                       ? find_local(state, at)
                                       : NULL;
        if (local && local->block_axes)
            return true;
    }
    return false;
}

static bool consider_size(draft *state, const char *name, bool is_whole)
{
    bool is_size = is_whole && name && !expr_is_keyword(name) && state->size_count < KTUNE_MAX_SIZES &&
                   draft_find_size(state, name) < 0 &&
                   (draft_names_size(name) || bounds_an_axis(state, name));
    if (is_size)
        state->sizes[state->size_count++] = name;
    return is_size;
}

/* As in "#define image_width 4096". */
static void find_fixed_sizes(draft *state)
{
    CODE_EACH (at, state->kernel->body) {
        int64_t number = 0;
        bool is_whole = number_parse_integer(at->text, &number) && number > 1 && number <= INT32_MAX;
        if (is_whole && !draft_find_macro(state, at->macro) && consider_size(state, at->macro, true))
            state->fixed_sizes[state->size_count - 1] = number;
    }
}

static void find_sizes(draft *state)
{
    for (size_t i = 0; i < state->taken.count; i++) {
        const code_variable *parameter = &state->taken.parameters[i];
        for (uint32_t k = 0; !parameter->type.pointers && k < element_field_count(parameter->type.element);
             k++) {
            element_field field = element_field_at(parameter->type.element, k);
            const char *name = field.name ? field.name : parameter->name;
            consider_size(state, name,
                          field.type.kind <= ELEMENT_UNSIGNED && field.type.lanes * field.count == 1 &&
                              name && name_is_identifier(name));
        }
    }
    for (draft_macro *macro = state->macros; macro < state->macros + state->macro_count; macro++)
        if (consider_size(state, macro->name,
                          macro->role == AS_PARAMETER && !macro->count && !macro->of_template))
            macro->role = AS_SIZE;
    if (!state->size_count)
        find_fixed_sizes(state);
    if (!state->size_count) {
        state->sizes[0] = draft_free_name(state, "n");
        state->size_count = 1;
    }
}

int extent_degree(const extent *reach)
{
    int degree = 0;
    for (size_t i = 0; i < KTUNE_MAX_SIZES; i++)
        degree += reach->powers[i];
    return degree;
}

static extent multiply(extent a, const extent *b)
{
    for (size_t i = 0; i < KTUNE_MAX_SIZES; i++)
        a.powers[i] = (uint8_t)MINIMUM(a.powers[i] + b->powers[i], MAX_POWER);
    a.divided |= b->divided;
    a.unknown |= b->unknown;
    a.factor = a.factor ? a.factor : b->factor;
    return a;
}

static extent extent_of_sum(draft *state, code_span sum, int *budget);

/* In an index, a function such as clamp or min has about the extent of its largest argument. */
static extent extent_of_call(draft *state, code_span arguments, int *budget)
{
    extent greatest = {.unknown = true};
    while (arguments.first<arguments.end && * budget> 0) {
        const code_token *comma = code_find(arguments, ",");
        extent reach = extent_of_sum(state, (code_span){arguments.first, comma}, budget);
        greatest =
            extent_degree(&reach) && extent_degree(&reach) >= extent_degree(&greatest) ? reach : greatest;
        arguments.first = comma + 1;
    }
    return greatest;
}

static extent extent_of_operand(draft *state, const code_token *at, const code_token *end, int *budget)
{
    extent reach = {0};
    const draft_local *local = find_local(state, at);
    int size = draft_find_size(state, draft_word(state, at));
    if (code_is(at, "(") && !code_is_name(at - 1))
        return extent_of_sum(state, code_inside(at, end), budget);
    if (code_is(at, "(") && !code_in(at - 1, "get_* sizeof"))
        return extent_of_call(state, code_inside(at, end), budget);
    if (local && extent_degree(&local->bound))
        return local->bound;
    if (local)
        reach = extent_of_sum(state, local->value, budget);
    else if (size >= 0)
        reach.powers[size] = 1;
    else if (is_constant_factor(state, at))
        reach.factor = draft_word(state, at);
    if ((local && !extent_degree(&reach)) || code_in(at, "blockIdx threadIdx get_* ["))
        reach = (extent){.unknown = true};
    return reach;
}

/* A sum has the extent of its largest term. `budget` limits the work where variables depend on each other. */
static extent extent_of_sum(draft *state, code_span sum, int *budget)
{
    extent greatest = {0}, term = {0};
    for (const code_token *at = sum.first; at <= sum.end && --*budget > 0;) {
        if (at == sum.end || code_in(at, "+ - ? :")) {
            int gain =
                2 * (extent_degree(&term) - extent_degree(&greatest)) + term.unknown - greatest.unknown;
            greatest = gain > 0 || (!gain && term.factor) ? term : greatest;
            term = (extent){0};
        } else if (code_in(at - 1, "/ >> %") && at > sum.first) {
            term.divided = true;
        } else {
            extent operand = extent_of_operand(state, at, sum.end, budget);
            term = multiply(term, &operand);
        }
        at = at == sum.end ? at + 1 : code_next(at, sum.end);
    }
    return greatest;
}

extent draft_extent(draft *state, code_span index)
{
    int budget = 500;
    return extent_of_sum(state, index, &budget);
}

const char *draft_print_extent(draft *state, const extent *reach)
{
    text out = {0};
    if (reach->factor && !reach->divided)
        text_add(&out, reach->factor);
    for (size_t i = 0; i < state->size_count; i++)
        for (int k = 0; k < reach->powers[i]; k++)
            text_join(&out, " * ", state->sizes[i]);
    return draft_keep(state, &out);
}

static void find_bounds(draft *state)
{
    code_span body = state->kernel->body;
    CODE_EACH (at, body) {
        draft_local *local = code_in(at + 1, "< <= >= >") ? find_local(state, at) : NULL;
        if (!local || extent_degree(&local->bound))
            continue;
        code_span limit = {at + 2, code_find((code_span){at + 2, body.end}, "; ) && || ? ,")};
        extent reach = draft_extent(state, limit);
        if (!reach.unknown && extent_degree(&reach))
            local->bound = reach;
    }
}

void draft_analyse_body(draft *state)
{
    find_locals(state);
    find_sizes(state);
    find_bounds(state);
}
