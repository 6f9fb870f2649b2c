/* Walks the host code up to the kernel's launch, and keeps what the launch is given. */
#include "tuner/init/draft.h"

typedef struct search {
    draft *state;
    size_t parameter_count;
    launch_site next; /* its arguments are those that clSetKernelArg has set */
    int fewest_misses;
} search;

static bool is_wanted(const walk *walker, const operand *item)
{
    return item->kind == IS_FUNCTION && item->name == walker->code->wanted;
}

/* Of several launches, the one that the program's defaults lead to is best. */
static void offer_site(walk *walker)
{
    search *found = walker->context;
    int misses = 0;
    for (const guard *at = walker->guards; at; at = at->next)
        misses +=
            !quantity_find(at->condition, symbol_lacks_number, NULL) && !quantity_estimate(at->condition, 1);
    if (!found->state->site.found || misses < found->fewest_misses) {
        found->state->site = found->next;
        found->state->site.found = true;
        found->state->site.guards = walker->guards;
        found->fewest_misses = misses;
    }
    walker->stopped |= !misses;
}

static void read_shape(walk *walker, operand shape, const quantity *axes[3])
{
    bool is_list = shape.kind == IS_UNKNOWN && shape.members && shape.members->next;
    for (size_t i = 0; i < 3; i++) {
        operand axis = is_list ? walk_read(walk_item(walker, &shape, i)) : shape;
        bool is_left_out = i && (!is_list || (axis.kind == IS_UNKNOWN && !axis.type.is_integer));
        axis.slot = NULL;
        axes[i] = is_left_out ? quantity_number(walker->store, 1)
                              : walk_convert(walker, axis, (walk_type){.is_integer = true}).number;
    }
}

static operand follow(operand item)
{
    return item.kind == IS_ADDRESS ? walk_read(item.target) : item;
}

/* `shape` has the grid, the block and perhaps the shared memory. */
static void take_launch(walk *walker, const operand *kernel, const operand *shape, size_t shape_count,
                        const operand *arguments, size_t count)
{
    launch_site *site = &((search *)walker->context)->next;
    *site = (launch_site){.template_arguments.members = kernel->members,
                          .constants = site->constants,
                          .is_estimated = site->is_estimated};
    if (shape_count >= 2) {
        read_shape(walker, shape[0], site->grid);
        read_shape(walker, shape[1], site->block);
        site->shared_bytes = shape_count > 2 ? (shape[2].members ? NULL : walk_number(walker, shape[2]))
                                             : quantity_number(walker->store, 0);
    }
    for (size_t i = 0; i < MINIMUM(count, TEMPLATE_MAX_ARGUMENTS); i++)
        site->arguments[i] = walk_load(walker, arguments[i]);
    offer_site(walker);
}

/* As cudaLaunchKernel(kernel, grid, block, addresses, shared). */
static void take_packed_launch(walk *walker, const call *made)
{
    size_t count = MINIMUM(((search *)walker->context)->parameter_count, TEMPLATE_MAX_ARGUMENTS);
    operand *arguments = walk_allocate(walker, count + 1, sizeof *arguments), packed = made->arguments[3];
    operand shape[] = {made->arguments[1], made->arguments[2], made->arguments[made->count > 4 ? 4 : 3]};
    for (size_t i = 0; arguments && i < count; i++)
        arguments[i] = follow(walk_read(walk_item(walker, &packed, i)));
    if (arguments)
        take_launch(walker, made->arguments, shape, made->count > 4 ? 3 : 2, arguments, count);
}

/* A launcher takes the kernel, and last its arguments. The others describe the launch, perhaps in a struct.
 */
static bool take_launcher(walk *walker, const call *made, size_t position)
{
    static const char *const fields[] = {"gridDim", "blockDim", "dynamicSmemBytes"};
    size_t count = ((search *)walker->context)->parameter_count;
    if (made->count >= 4 && !position &&
        code_word_in(
            made->name,
            "cudaLaunchKernel cudaLaunchCooperativeKernel hipLaunchKernel hipLaunchCooperativeKernel")) {
        take_packed_launch(walker, made);
        return true;
    }
    if (made->count < count + 2 || position >= made->count - count)
        return false;
    const operand *shape = made->arguments + !position;
    size_t shape_count = made->count - count - 1;
    operand packed = follow(*shape), unpacked[COUNT_OF(fields)];
    if (shape_count == 1 && packed.members) {
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            slot *field = walk_find(packed.members->next, fields[i]);
            unpacked[i] = (field ? field : walk_item(walker, &packed, i))->content;
        }
        shape = unpacked;
        shape_count = COUNT_OF(fields);
    }
    take_launch(walker, &made->arguments[position], shape, shape_count, made->arguments + made->count - count,
                count);
    return true;
}

static void take_range(walk *walker, const call *made)
{
    launch_site *site = &((search *)walker->context)->next;
    int64_t rank = quantity_estimate(walk_number(walker, made->arguments[2]), 1);
    const quantity *threads[3];
    read_shape(walker, follow(made->arguments[4]), threads);
    read_shape(walker, follow(made->arguments[5]), site->block);
    bool has_block = quantity_estimate(site->block[0], 1) != 0;
    for (int i = 0; i < 3; i++) {
        if (i >= rank)
            threads[i] = site->block[i] = quantity_number(walker->store, 1);
        else if (!has_block) /* the driver chooses */
            site->block[i] =
                quantity_symbol(walker->store, symbol_add(walker->store, "block_size", FROM_HOST));
        site->grid[i] = quantity_apply(walker->store, OP_CEIL_DIVIDE, threads[i], site->block[i]);
    }
    offer_site(walker);
}

/* A handle whose name the walk has not seen may be that of a file's only kernel. */
static bool may_be_wanted(const walk *walker, const operand *handle)
{
    bool is_another = handle->kind == IS_FUNCTION && !*handle->name;
    return is_wanted(walker, handle) ||
           (((search *)walker->context)->state->unit.kernels.count == 1 && !is_another);
}

static bool call_with_handle(walk *walker, const call *made, operand *result)
{
    search *found = walker->context;
    const operand *given = made->arguments;
    if (made->count == 3 && code_word_in(made->name, "clCreateKernel") && given[1].kind == IS_STRING) {
        bool is_same = strcmp(given[1].name, draft_format(found->state, "\"%s\"", walker->code->wanted)) == 0;
        *result = (operand){.kind = IS_FUNCTION, .name = is_same ? walker->code->wanted : ""};
    } else if (made->count == 4 && code_word_in(made->name, "clSetKernelArg")) {
        int64_t index = quantity_estimate(walk_number(walker, given[1]), -1);
        if (index >= 0 && index < TEMPLATE_MAX_ARGUMENTS && may_be_wanted(walker, given))
            found->next.arguments[index] = given[3].kind == IS_NUMBER
                                               ? walk_new_memory(walker, "", walk_number(walker, given[2]))
                                               : follow(given[3]);
    } else if (made->count > 5 && code_word_in(made->name, "clEnqueueNDRangeKernel")) {
        if (may_be_wanted(walker, &given[1]))
            take_range(walker, made);
    } else {
        return false;
    }
    return true;
}

static operand allocate(walk *walker, const quantity *count, walk_type element)
{
    operand made = walk_new_memory(
        walker, "",
        quantity_multiply(walker->store, count,
                          element.bytes ? quantity_number(walker->store, element.bytes) : NULL));
    made.type = element;
    made.type.pointers++;
    return made;
}

static bool call_for_memory(walk *walker, const call *made, operand *result)
{
    static const walk_type byte = {.bytes = 1};
    const operand *given = made->arguments, *object = &made->function;
    algebra *store = walker->store;
    if (made->is_method && object->kind == IS_POINTER && object->memory) {
        *result = code_word_in(made->name, "size") && object->type.bytes
                      ? walk_integer(quantity_quotient(store, object->memory->bytes,
                                                       quantity_number(store, object->type.bytes)))
                      : *object;
    } else if (made->count && name_suggests(made->name, "vector$") && !made->is_method) {
        operand arguments = {.members = object->kind == IS_TYPE ? object->type.arguments : object->members};
        *result = given->kind == IS_POINTER ? *given
                                            : allocate(walker, walk_number(walker, *given),
                                                       walk_item(walker, &arguments, 0)->content.type);
    } else if (made->count >= 2 && name_suggests(made->name, "alloc") && given->kind == IS_ADDRESS &&
               given[1].kind <= IS_NUMBER) {
        walk_assign(walker, walk_read(given->target), allocate(walker, walk_number(walker, given[1]), byte));
    } else if (made->count == 1 && code_word_in(made->name, "malloc")) {
        *result = allocate(walker, walk_number(walker, *given), byte);
    } else if (made->count > 2 && code_word_in(made->name, "clCreateBuffer")) {
        *result = allocate(walker, walk_number(walker, given[2]), byte);
    } else if (made->count > 2 && name_suggests(made->name, "memset") && given->memory) {
        given->memory->is_zeroed = !quantity_estimate(walk_number(walker, given[1]), 1);
    } else {
        return false;
    }
    return true;
}

static bool call_for_constant(walk *walker, const call *made)
{
    launch_site *site = &((search *)walker->context)->next;
    if (made->count < 2 || !name_suggests(made->name, "memcpytosymbol") || !made->arguments->slot)
        return false;
    slot *copied = walk_allocate(walker, 1, sizeof *copied);
    if (copied && made->arguments[1].kind == IS_ADDRESS) {
        *copied = (slot){site->constants, made->arguments->slot->name, follow(made->arguments[1]), NULL, 0};
        site->constants = copied;
    }
    return true;
}

static bool read_attribute(walk *walker, const char *name, operand *answer)
{
    static const char *const prefixes[] = {"cudaDevAttr", "hipDeviceAttribute"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (name_starts_with(name, prefixes[i]))
            return walk_device_property(walker, name + strlen(prefixes[i]), answer);
    return false;
}

/* A unit is taken to hold as many blocks as its threads allow. */
static bool call_for_device(walk *walker, const call *made)
{
    const operand *given = made->arguments;
    operand answer = {0};
    if (made->count < 3 || given->kind != IS_ADDRESS)
        return false;
    if (name_suggests(made->name, "occupancymaxactiveblocks") &&
        walk_device_property(walker, "maxThreadsPerMultiProcessor", &answer)) {
        answer = walk_operate(walker, OP_FLOOR_DIVIDE, answer, given[2]);
        ((search *)walker->context)->next.is_estimated = true;
    } else if (given[1].kind != IS_FUNCTION || !read_attribute(walker, given[1].name, &answer)) {
        return false;
    }
    walk_assign(walker, walk_read(given->target), answer);
    return true;
}

static bool on_call(walk *walker, const call *made, operand *result)
{
    if (made->launch) {
        if (is_wanted(walker, &made->function))
            take_launch(walker, &made->function, made->launch, made->launch_count, made->arguments,
                        made->count);
        return true;
    }
    for (size_t i = 0; i < made->count && name_suggests(made->name, "launch"); i++)
        if (is_wanted(walker, &made->arguments[i]) && take_launcher(walker, made, i))
            return true;
    return call_with_handle(walker, made, result) || call_for_memory(walker, made, result) ||
           call_for_constant(walker, made) || call_for_device(walker, made);
}

/* In `int n = 0; scanf("%d", &n)`, the 0 is no default. */
static void forget_results(walk *walker, const call *made)
{
    size_t count = name_suggests(made->name, "cpy copy write") ? MINIMUM(made->count, 1) : made->count;
    for (size_t i = 0; i < count; i++) {
        slot *place = made->arguments[i].kind == IS_ADDRESS ? made->arguments[i].target : NULL;
        if (place && place->content.kind == IS_NUMBER && place->content.type.is_integer &&
            quantity_is_number(place->content.number, NULL))
            walk_set(walker, place, (operand){.type = place->content.type, .target = place->content.target});
    }
}

/* A function such as benchmark(repeats, launch, x, n) calls one argument with those after it. */
static void on_unknown_call(walk *walker, const call *made)
{
    forget_results(walker, made);
    for (size_t i = 0; i < made->count; i++) {
        const operand *function = &made->arguments[i];
        const declaration *known =
            function->kind == IS_FUNCTION ? outline_find(walker->code, function->name) : NULL;
        if (known && known->distance && walk_enter(walker)) {
            walk_call(walker, &(call){.name = function->name,
                                      .function = *function,
                                      .arguments = made->arguments + i + 1,
                                      .count = made->count - i - 1});
            walk_leave(walker);
            return;
        }
    }
}

static bool on_name(walk *walker, const char *name, operand *result)
{
    /* Only for estimates. */
    static const struct {
        const char *name;
        int64_t usual;
    } properties[] = {
        {"device.compute_units", 64}, {"device.threads_per_unit", 2048}, {"device.max_threads", 1024}};
    for (size_t i = 0; i < COUNT_OF(properties); i++) {
        if (strcmp(name, properties[i].name) != 0)
            continue;
        symbol *property = symbol_add(walker->store, name, FROM_DEVICE);
        property->number = properties[i].usual;
        *result = walk_integer(quantity_symbol(walker->store, property));
        return true;
    }
    return false;
}

static bool is_called(const outline *code, const declaration *function)
{
    EACH_DECLARATION (other, code)
        if (other->distance && other != function && strcmp(other->name, function->name) != 0)
            CODE_EACH (at, other->body)
                if (code_is(at, function->name))
                    return true;
    return false;
}

/* The arguments in the first `template void name<half>(...);`, or NULL. */
static slot *instantiate(walk *walker, const char *name)
{
    code_span all = walker->code->unit->code.tokens;
    CODE_EACH (at, all) {
        if (!code_is(at, "template") || code_is(at + 1, "<") || code_in(at - 1, ". -> ::"))
            continue;
        for (const code_token *word = at; word < all.end && !code_in(word, "; ( {");
             word = code_next(word + code_is_attribute(word), all.end))
            if (code_is(word, name) && code_is(word + 1, "<"))
                return walk_template_arguments(walker, code_inside_angles(word + 1, all.end));
    }
    return NULL;
}

/* From main if that leads to the launch, else from a function that nothing calls, else from any. */
void draft_find_launch(draft *state)
{
    enum { MOST_STARTS = 16 };
    static const walk_hooks hooks = {.name = on_name, .call = on_call, .unknown_call = on_unknown_call};
    outline *code = state->host_code.unit ? &state->host_code : &state->code;
    search *found = ARENA_NEW(&state->memory, search, 1);
    if ((state->store.failed |= !found))
        return;
    found->state = state;
    for (code_span rest = state->kernel->parameters; rest.first < rest.end; code_take_item(&rest))
        found->parameter_count++;
    outline_find_callers(code, state->kernel->name);
    const walk fresh = {
        .store = &state->store, .code = code, .hooks = &hooks, .context = found, .on_host = true};
    for (int rank = 0; rank < 3; rank++) {
        int starts = 0;
        EACH_DECLARATION (function, code) {
            if (!function->distance || state->site.found || starts == MOST_STARTS ||
                !(rank == 0   ? strcmp(function->name, "main") == 0
                  : rank == 1 ? !is_called(code, function)
                              : function->distance == 1))
                continue;
            walk walker = fresh;
            walk_function(
                &walker, function,
                &(call){.name = function->name, .function.members = instantiate(&walker, function->name)});
            walk_free(&walker);
            starts++;
        }
    }
    if (!state->site.found) {
        walk walker = fresh;
        state->site.template_arguments.members = instantiate(&walker, state->kernel->name);
        walk_free(&walker);
    }
    EACH_DECLARATION (global, code)
        global->slot = NULL;
}
