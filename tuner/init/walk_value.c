/* The values and variables of a walk. */
#include <stdio.h>
#include <stdlib.h>

#include "tuner/init/walk.h"
#include "tuner/init/words.h"

enum { MAX_STEPS = 300000, MAX_NESTING = 200, MAX_BYTES = 256 << 20 };

void walk_free(walk *state)
{
    free(state->changes.items);
}

void *walk_allocate(walk *state, size_t count, size_t bytes)
{
    void *memory = arena_array(state->store->memory, count, bytes);
    state->store->failed |= !memory;
    return memory;
}

bool walk_enter(walk *state)
{
    state->stopped |=
        ++state->steps > MAX_STEPS || state->store->failed || state->store->memory->bytes > MAX_BYTES;
    if (state->stopped || state->nesting == MAX_NESTING)
        return false;
    state->nesting++;
    return true;
}

void walk_leave(walk *state)
{
    state->nesting--;
}

uint32_t walk_element_bytes(const operand *pointer)
{
    return pointer->type.pointers > 1 ? sizeof(void *) : pointer->type.bytes;
}

operand walk_integer(const quantity *number)
{
    return (operand){.kind = number ? IS_NUMBER : IS_UNKNOWN, .number = number, .type.is_integer = true};
}

operand walk_new_memory(walk *state, const char *name, const quantity *bytes)
{
    memory_block *memory = walk_allocate(state, 1, sizeof *memory);
    if (!memory)
        return (operand){0};
    *memory = (memory_block){.name = name, .bytes = bytes};
    return (operand){
        .kind = IS_POINTER, .memory = memory, .number = quantity_number(state->store, 0), .type.pointers = 1};
}

static slot *new_slot(walk *state, const char *name, slot *next)
{
    slot *added = walk_allocate(state, 1, sizeof *added);
    if (!added) {
        state->spare = (slot){.name = ""};
        return &state->spare;
    }
    *added = (slot){.name = name, .next = next, .age = ++state->age};
    return added;
}

slot *walk_declare(walk *state, const char *name, operand content)
{
    state->variables = new_slot(state, name, state->variables);
    state->variables->content = content;
    return state->variables;
}

slot *walk_find(slot *list, const char *name)
{
    while (list && strcmp(list->name, name) != 0)
        list = list->next;
    return list;
}

/* The head of the list has the name of its owner, after which the symbols of its members are named. */
static void give_members(walk *state, operand *owner)
{
    if (!owner->members)
        owner->members = new_slot(state, owner->slot ? owner->slot->name : "", NULL);
    if (owner->slot && !owner->slot->content.members)
        owner->slot->content.members = owner->members;
}

slot *walk_member(walk *state, operand *owner, const char *name)
{
    static const char *const axes[][2] = {{"x", "0"}, {"y", "1"}, {"z", "2"}, {"w", "3"}};
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        name = strcmp(name, axes[i][0]) == 0 ? axes[i][1] : name;
    give_members(state, owner);
    slot *found = walk_find(owner->members->next, name);
    if (found || owner->members == &state->spare)
        return found ? found : &state->spare;
    found = owner->members->next = new_slot(state, name, owner->members->next);
    found->age = owner->members->age;
    found->content.target = owner->members;
    return found;
}

slot *walk_item(walk *state, operand *owner, size_t index)
{
    const char *name = arena_format(state->store->memory, "%zu", index);
    state->store->failed |= !name;
    return walk_member(state, owner, name ? name : "");
}

operand walk_list(walk *state, const operand *items, size_t count)
{
    operand list = {0};
    give_members(state, &list);
    for (size_t i = 0; i < count; i++) {
        slot *item = walk_item(state, &list, i);
        item->content = walk_load(state, items[i]);
        item->content.target = items[i].kind == IS_ADDRESS ? items[i].target : list.members;
        if (item->content.kind == IS_POINTER)
            walk_pass(state, item->content);
    }
    return list;
}

operand walk_read(slot *place)
{
    operand item = place->content;
    item.slot = place;
    return item;
}

void walk_use(walk *state, const operand *pointer, unsigned uses)
{
    if (pointer->kind == IS_POINTER && pointer->memory && !state->quiet && state->hooks->use)
        state->hooks->use(state, pointer, uses);
}

void walk_pass(walk *state, operand item)
{
    if (item.in_memory)
        walk_load(state, item);
    else if (item.kind == IS_ADDRESS && !state->on_host)
        walk_assign(state, walk_read(item.target), (operand){0});
    else
        walk_use(state, &item, USE_UNSEEN | USE_READ | (item.type.is_const ? 0 : USE_WRITE));
}

static symbol *new_symbol(walk *state, const slot *place)
{
    const slot *owner = name_is_digit(*place->name) ? place->content.target : NULL;
    bool is_axis = owner && owner->content.type.name && *place->name < '3';
    char name[128];
    snprintf(name, sizeof name, "%s%s",
             owner && *owner->name ? owner->name
             : owner               ? "n"
                                   : "",
             is_axis ? (const char *[]){"_x", "_y", "_z"}[*place->name - '0'] : place->name);
    return symbol_add(state->store, name_is_identifier(name) ? name : "n",
                      state->on_host ? FROM_HOST : FROM_UNKNOWN);
}

operand walk_load(walk *state, operand item)
{
    if (!item.in_memory)
        return item;
    walk_use(state, &item, USE_READ);
    operand loaded = {.type = item.type};
    if (!--loaded.type.pointers && item.type.is_integer && !state->on_host) {
        symbol *name = symbol_add(state->store, "loaded", FROM_LOAD);
        name->memory = item.memory;
        loaded = walk_integer(quantity_symbol(state->store, name));
    } else if (loaded.type.pointers > 0 && item.memory && item.memory->target) {
        loaded.kind = IS_POINTER;
        loaded.memory = item.memory->target;
        loaded.number = quantity_number(state->store, 0);
    }
    return loaded;
}

const quantity *walk_number(walk *state, operand item)
{
    item = walk_load(state, item);
    if (item.kind != IS_UNKNOWN || !item.slot || item.type.is_real || item.type.pointers)
        return item.kind == IS_NUMBER ? item.number : NULL;
    operand *content = &item.slot->content;
    if (content->kind == IS_UNKNOWN) {
        content->number = quantity_symbol(state->store, new_symbol(state, item.slot));
        content->kind = IS_NUMBER;
    }
    return content->kind == IS_NUMBER ? content->number : NULL;
}

void walk_set(walk *state, slot *place, operand content)
{
    state->store->failed |= ARRAY_PUSH(&state->changes, (change){place, place->content}) != KTUNE_OK;
    content.slot = NULL;
    place->content = content;
}

static const quantity *truncate_number(walk *state, const operand *item)
{
    const atom *ratio = quantity_as_atom(item->number);
    if (item->is_fraction)
        return item->real > -1e18 && item->real < 1e18 ? quantity_number(state->store, (int64_t)item->real)
                                                       : NULL;
    if (ratio && ratio->op == OP_DIVIDE)
        return quantity_apply(state->store, OP_FLOOR_DIVIDE, ratio->operands[0], ratio->operands[1]);
    for (size_t i = 0; item->number && i < item->number->count; i++)
        for (size_t k = 0; k < item->number->terms[i].degree; k++)
            if (item->number->terms[i].atoms[k]->op == OP_DIVIDE)
                return NULL;
    return item->number;
}

operand walk_convert(walk *state, operand item, walk_type type)
{
    item = walk_load(state, item);
    if (item.is_view)
        return item;
    if (type.name)
        item.spelling = NULL;
    if (type.is_integer && !type.pointers && (item.kind == IS_NUMBER || item.kind == IS_UNKNOWN)) {
        item = walk_integer(item.type.is_real ? truncate_number(state, &item) : walk_number(state, item));
    } else if (type.is_real && !type.pointers && item.kind == IS_UNKNOWN) {
        item.slot = NULL;
    } else if (type.pointers && item.kind == IS_POINTER) {
        memset((void *)item.strides, 0, sizeof item.strides);
    } else if (type.name && strcmp(type.name, "dim3") == 0 && item.kind == IS_NUMBER) {
        return walk_construct(state, type, &item, 1);
    }
    /* `auto` says nothing. */
    if (type.name || type.is_integer || (type.pointers && !item.type.pointers))
        item.type = type;
    return item;
}

static bool is_launch_constant(const symbol *name, const void *unused)
{
    (void)unused;
    return name_suggests_block(name->name);
}

static bool is_no_launch_constant(const symbol *name, const void *unused)
{
    return !is_launch_constant(name, unused);
}

/* As in `n - n % 512`, where nothing tells n. */
static bool is_adjusted(const quantity *number)
{
    bool found = false;
    EACH_TERM (at, number)
        for (size_t i = 0; i < at->degree; i++)
            found |= at->atoms[i]->op == OP_MODULO || at->atoms[i]->op == OP_IF;
    return found && quantity_find(number, symbol_lacks_number, NULL) &&
           !quantity_find(number, is_launch_constant, NULL);
}

/* `int rows = 512` makes a size with that default, and so does `int n = 100 * BLOCK`, lest the work depend on
 * the block. A value from the command line replaces a default and keeps its number. */
static const quantity *name_host_value(walk *state, const slot *place, const operand *content)
{
    const quantity *number = content->kind == IS_NUMBER ? content->number : NULL,
                   *before = place->content.kind == IS_NUMBER ? place->content.number : NULL;
    int64_t known = quantity_estimate(number ? number : before, 0);
    bool is_named =
        quantity_is_number(number, NULL)
            ? known > 1 && !state->in_helper && (!before || quantity_is_number(before, NULL)) &&
                  content->type.bytes != 1 && *place->name > '9'
            : !number || (name_suggests_size(place->name) && !name_suggests(place->name, "mem byte") &&
                          (!quantity_find(number, is_no_launch_constant, NULL) || is_adjusted(number)));
    if (!is_named)
        return number;
    if (!number && quantity_as_symbol(before) && quantity_as_symbol(before)->origin == FROM_HOST)
        return before;
    symbol *name = new_symbol(state, place);
    name->has_number = known > 0 && !quantity_find(number, symbol_lacks_number, NULL);
    name->number = MAXIMUM(known, 1);
    return quantity_symbol(state->store, name);
}

/* A dim3 may hold the sizes of the data. */
static void name_members(walk *state, operand owner, const char *name)
{
    bool has_sizes = state->on_host && owner.type.name && strcmp(owner.type.name, "dim3") == 0 &&
                     name_suggests_size(name) && !name_suggests(name, "grid");
    owner.members->name = name;
    owner.members->content.type.name = has_sizes ? owner.type.name : NULL;
    for (slot *axis = owner.members->next; has_sizes && axis; axis = axis->next) {
        const quantity *number = axis->content.number;
        axis->content.target = owner.members;
        if (quantity_estimate(number, 0) < 2 || quantity_find(number, is_no_launch_constant, NULL))
            continue;
        symbol *size = new_symbol(state, axis);
        size->number = quantity_estimate(number, 1);
        size->has_number = true;
        axis->content.number = quantity_symbol(state->store, size);
    }
}

void walk_assign(walk *state, operand target, operand content)
{
    content = walk_load(state, content);
    if (target.in_memory)
        walk_use(state, &target, USE_WRITE);
    if (target.in_memory || !target.slot)
        return;
    if (content.kind == IS_UNKNOWN && content.slot && !target.type.is_integer)
        give_members(state, &content); /* so that both names have the same fields */
    content = walk_convert(state, content.lanes ? walk_copy_vector(state, content) : content, target.type);
    bool is_whole = content.type.is_integer && !content.type.pointers && content.kind <= IS_NUMBER;
    if (is_whole && !state->in_struct && (state->on_host || content.kind == IS_UNKNOWN)) {
        content.number = state->on_host ? name_host_value(state, target.slot, &content)
                                        : quantity_symbol(state->store, new_symbol(state, target.slot));
        content.kind = IS_NUMBER;
    }
    /* Of the kernels that a variable may point to, the walk is after one. */
    if (target.kind == IS_FUNCTION && target.name == state->code->wanted)
        return;
    if (content.members && !*content.members->name)
        name_members(state, content, target.slot->name);
    content.target = content.kind == IS_ADDRESS ? content.target : target.target;
    walk_set(state, target.slot, content);
}

void walk_assume(walk *state, const quantity *condition, bool is_asserted)
{
    const atom *both = quantity_as_atom(condition);
    if (both && both->op == OP_AND) {
        walk_assume(state, both->operands[0], is_asserted);
        walk_assume(state, both->operands[1], is_asserted);
        return;
    }
    guard *added = condition ? walk_allocate(state, 1, sizeof *added) : NULL;
    if (!added)
        return;
    if (!state->quiet && state->hooks->condition)
        state->hooks->condition(state, condition, is_asserted);
    *added = (guard){state->guards, condition, is_asserted};
    state->guards = added;
}

symbol *walk_find_symbol(const algebra *store, const char *name)
{
    EACH_SYMBOL (one, store)
        if (one->origin <= FROM_TEMPLATE && strcmp(one->name, name) == 0)
            return one;
    return NULL;
}

operand walk_definition(walk *state, const char *name, int64_t number)
{
    symbol *known = walk_find_symbol(state->store, name);
    if (!known || (!known->has_number && known->origin == FROM_MACRO && state->code->is_host_file)) {
        known = known ? known : symbol_add(state->store, name, FROM_DEFINITION);
        known->number = number;
        known->has_number = true;
    }
    /* Two scopes may each have a constant of that name. */
    if (known->origin == FROM_DEFINITION && known->number != number && !known->is_given)
        return walk_integer(quantity_number(state->store, number));
    known->in_kernel |= !state->on_host;
    return walk_integer(quantity_symbol(state->store, known));
}
