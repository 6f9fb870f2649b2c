#include "tuner/measure/buffers.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "tuner/measure/host_data.h"

enum {
    GUARD_BYTES = 16384,
    WORD_BYTES = sizeof(uint32_t),
    LARGE_BYTES = 640 << 10, /* of all buffers with their guard bands */
    USUAL_CACHE_BYTES = 64 << 20,
    STRUCT_POISON = 0xff /* a NaN in any real field */
};

static const double USABLE_MEMORY = 0.9; /* the driver needs the rest */

static const backend *driver_of(const buffers *set)
{
    return set->instance->kernel->device.backend;
}

static const kernel_template *template_of(const buffers *set)
{
    return set->instance->kernel->template;
}

static const template_argument *declared(const buffers *set, uint32_t index)
{
    return &template_of(set)->arguments[index];
}

static size_t guard_bytes(const buffers *set)
{
    return set->is_bare ? 0 : GUARD_BYTES;
}

/* A setup stage may well write an input: it stands in for the caller. */
static bool is_restored(const buffers *set, uint32_t index)
{
    return host_has_input(declared(set, index)) && (argument_is_output(declared(set, index)) ||
                                                    template_role_takes(template_of(set), ROLE_SETUP, index));
}

/* Where nothing is verified, it does not matter what a run finds in an unchecked buffer. */
static bool is_watched(const buffers *set, uint32_t index)
{
    bool matters = !declared(set, index)->is_unchecked;
    for (uint32_t i = 0; i < template_of(set)->argument_count && !matters; i++)
        matters = argument_is_output(declared(set, i));
    return matters;
}

/* ---- Allocation ---- */

void buffers_warn_of_no_room(const buffers *set)
{
    log_write(set->log, KTUNE_LOG_WARNING,
              "the device has no room for copies of the inputs and the expected outputs, so the host keeps "
              "them, and each trial is slower");
}

void buffers_allocate_spare(buffers *set, size_t bytes, device_buffer *spare)
{
    int64_t capacity = set->instance->kernel->device.properties.memory_bytes;
    size_t total = set->spare_bytes + bytes;
    for (uint32_t i = 0; i < template_of(set)->argument_count; i++)
        total += set->memory[i].bytes;
    *spare = (device_buffer){0};
    /* Some drivers promise any amount, and fail only when it is used. */
    if (!set->has_no_room && (!capacity || (double)total <= USABLE_MEMORY * (double)capacity) &&
        driver_of(set)->allocate(set->session, MAXIMUM(bytes, 1), spare) == KTUNE_OK)
        set->spare_bytes += bytes;
    else if (!set->has_no_room)
        buffers_warn_of_no_room(set);
}

void buffers_release_spare(buffers *set, size_t bytes, device_buffer *spare)
{
    if (!spare->address)
        return;
    driver_of(set)->release(set->session, *spare);
    set->spare_bytes -= bytes;
    *spare = (device_buffer){0};
}

static void drop_copy(buffers *set, const struct allocation *held, pristine_copy *copy)
{
    buffers_release_spare(set, held->bytes, &copy->on_device);
    text_free(&copy->on_host);
    copy->key = (hash){0};
}

void buffers_make_room(buffers *set)
{
    for (struct allocation *held = set->memory; held < set->memory + TEMPLATE_MAX_ARGUMENTS; held++)
        for (int k = 0; k < INPUT_SET_COUNT; k++)
            drop_copy(set, held, &held->copies[k]);
    set->selection = (hash){0};
    set->has_no_room = true;
}

static void release(buffers *set, uint32_t index)
{
    struct allocation *held = &set->memory[index];
    if (set->arguments[index].buffer.address && !held->is_callers)
        driver_of(set)->release_view(set->arguments[index].buffer);
    if (held->whole.address)
        driver_of(set)->release(set->session, held->whole);
    for (int k = 0; k < INPUT_SET_COUNT; k++)
        drop_copy(set, held, &held->copies[k]);
    set->arguments[index].buffer = (device_buffer){0};
    *held = (struct allocation){0};
}

static ktune_status allocate(buffers *set, uint32_t index)
{
    struct allocation *held = &set->memory[index];
    size_t bytes = set->arguments[index].bytes;
    if (set->arguments[index].buffer.address && held->bytes == bytes && !set->arguments[index].is_null)
        return KTUNE_OK;
    release(set, index);
    if (set->arguments[index].is_null)
        return KTUNE_OK;
    held->bytes = bytes;
    if (set->callers_inputs && set->callers_inputs[index].address) {
        set->arguments[index].buffer = set->callers_inputs[index];
        held->is_callers = true;
        return KTUNE_OK;
    }
    TRY(driver_of(set)->allocate(set->session, MAXIMUM(bytes + 2 * guard_bytes(set), 1), &held->whole));
    return driver_of(set)->view(held->whole, guard_bytes(set), MAXIMUM(bytes, 1),
                                &set->arguments[index].buffer);
}

static void return_texture(buffers *set, backend_texture *texture)
{
    if (texture)
        driver_of(set)->return_texture(set->session, texture, false);
}

/* Sets every buffer, texture and tensor map, and adds the addresses and handles to `key`. */
static ktune_status place_arguments(buffers *set, hash *key)
{
    uint32_t count = template_of(set)->argument_count;
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++) {
        ktune_status status = argument_is_buffer(declared(set, i)) ? allocate(set, i) : KTUNE_OK;
        if (status)
            return FAIL_AT(status, "%s, of %zu bytes: ", declared(set, i)->name, set->arguments[i].bytes);
        hash_bytes(key, &set->arguments[i].buffer, sizeof set->arguments[i].buffer);
        hash_integer(key, (int64_t)set->arguments[i].bytes);
        total += (argument_is_data(declared(set, i)) ? set->arguments[i].bytes : 0) +
                 (set->memory[i].whole.address ? 2 * GUARD_BYTES : 0);
    }
    set->is_large = total > LARGE_BYTES && !set->is_bare;
    for (uint32_t i = 0; i < count; i++) {
        if (!declared(set, i)->texture)
            continue;
        /* An unchanged texture is not made again, since it is borrowed once more before it is returned. */
        backend_texture *earlier = set->arguments[i].texture;
        ktune_status status = launch_borrow_texture(set->instance, set->session,
                                                    driver_of(set)->queue(set->session), i, set->arguments);
        return_texture(set, earlier);
        TRY(status);
        hash_bytes(key, set->arguments[i].scalar, set->arguments[i].bytes);
    }
    return launch_set_tensor_maps(set->instance, set->session, set->arguments);
}

/* ---- Reading ---- */

static ktune_status read_part(buffers *set, device_buffer buffer, size_t offset, size_t bytes,
                              char **contents)
{
    text_truncate(&set->chunk, 0);
    if (!(*contents = text_extend(&set->chunk, bytes)))
        return FAIL_MEMORY();
    return driver_of(set)->read(set->session, buffer, offset, *contents, bytes);
}

ktune_status buffers_read(buffers *set, uint32_t index, size_t offset, size_t bytes, char **contents)
{
    return read_part(set, set->arguments[index].buffer, offset, bytes, contents);
}

/* `offset` is that of a word. Zeros fill up the last one. */
static uint32_t checksum_of_bytes(const char *data, size_t offset, size_t bytes)
{
    size_t words = bytes / WORD_BYTES, first = offset / WORD_BYTES;
    char last[WORD_BYTES] = {0};
    memcpy(last, data + words * WORD_BYTES, bytes % WORD_BYTES);
    return checksum_of_words(data, first, words) +
           checksum_of_words(last, first + words, bytes % WORD_BYTES > 0);
}

static ktune_status take_checksum(buffers *set, uint32_t index, uint32_t *sum)
{
    size_t bytes = set->memory[index].bytes;
    bool on_device = false;
    *sum = 0;
    if (set->is_large)
        TRY(data_kernels_checksum(&set->kernels, set->arguments[index].buffer, 0, bytes / WORD_BYTES, sum,
                                  &on_device));
    for (size_t at = on_device ? bytes - bytes % WORD_BYTES : 0; at < bytes; at += BUFFERS_CHUNK_BYTES) {
        size_t part = MINIMUM(BUFFERS_CHUNK_BYTES, bytes - at);
        char *contents = NULL;
        TRY(buffers_read(set, index, at, part, &contents));
        *sum += checksum_of_bytes(contents, at, part);
    }
    return KTUNE_OK;
}

static const pristine_copy *current_copy(const buffers *set, uint32_t index)
{
    return &set->memory[index].copies[set->memory[index].current];
}

bool buffers_start_with(const buffers *set, uint32_t index, const char *contents)
{
    size_t bytes = set->memory[index].bytes, at = 0;
    if (host_has_input(declared(set, index)))
        return checksum_of_bytes(contents, 0, bytes) == current_copy(set, index)->checksum;
    while (at < bytes && (unsigned char)contents[at] == buffers_poison(instance_type(set->instance, index)))
        at++;
    return at == bytes;
}

/* ---- Inputs ---- */

static ktune_status fill_from_host(buffers *set, uint32_t index, input_set inputs)
{
    size_t bytes = set->memory[index].bytes;
    char *contents = malloc(bytes);
    ktune_status status = contents ? host_fill(set->instance, index, inputs, contents, bytes) : FAIL_MEMORY();
    if (status || (status = launch_set_pointers(set->instance, index, set->arguments, contents)))
        goto done;
    status = driver_of(set)->write(set->session, set->arguments[index].buffer, 0, contents, bytes);
done:
    free(contents);
    return status;
}

static ktune_status fill_input(buffers *set, uint32_t index, input_set inputs)
{
    size_t bytes = set->memory[index].bytes;
    const char *stored = host_plain_file(set->instance, index, declared(set, index)->fill_file, bytes);
    bool done = !bytes;
    if (stored)
        return driver_of(set)->write(set->session, set->arguments[index].buffer, 0, stored, bytes);
    if (!done && set->is_large && host_is_plain_random(set->instance, index))
        TRY(data_kernels_fill(&set->kernels, instance_type(set->instance, index).format,
                              host_random_seed(index, 0, inputs), set->arguments[index].buffer,
                              bytes / instance_type(set->instance, index).scalar_bytes, &done));
    return done ? KTUNE_OK : fill_from_host(set, index, inputs);
}

/* An input that no run may change needs a copy only if the audit replaces it, and making it again is slow. */
static ktune_status keep_copy(buffers *set, uint32_t index, pristine_copy *copy)
{
    const backend *driver = driver_of(set);
    size_t bytes = set->memory[index].bytes;
    bool is_slow = host_is_random(template_of(set), index) && host_has_other_inputs(template_of(set)) &&
                   !host_is_plain_random(set->instance, index);
    if (!is_restored(set, index) && !is_slow)
        return KTUNE_OK;
    buffers_allocate_spare(set, bytes, &copy->on_device);
    if (copy->on_device.address)
        return driver->copy(set->session, driver->queue(set->session), copy->on_device,
                            set->arguments[index].buffer, bytes);
    char *room = text_extend(&copy->on_host, bytes);
    return room ? driver->read(set->session, set->arguments[index].buffer, 0, room, bytes) : FAIL_MEMORY();
}

static ktune_status put_back(buffers *set, uint32_t index)
{
    const backend *driver = driver_of(set);
    const struct allocation *held = &set->memory[index];
    const pristine_copy *copy = current_copy(set, index);
    device_buffer to = set->arguments[index].buffer;
    if (copy->on_device.address)
        return driver->copy(set->session, driver->queue(set->session), to, copy->on_device, held->bytes);
    return copy->on_host.data ? driver->write(set->session, to, 0, copy->on_host.data, held->bytes)
                              : fill_input(set, index, held->current);
}

static ktune_status load_input(buffers *set, uint32_t index, hash key, input_set inputs)
{
    struct allocation *held = &set->memory[index];
    held->current = host_is_random(template_of(set), index) ? inputs : INPUTS_USUAL;
    pristine_copy *copy = &held->copies[held->current];
    hash_integer(&key, held->current);
    bool is_made = hash_equal(copy->key, key), is_there = hash_equal(held->holds, key);
    held->holds = (hash){0};
    if (!is_made) {
        drop_copy(set, held, copy);
        TRY(held->is_callers ? KTUNE_OK : fill_input(set, index, held->current));
        TRY(is_watched(set, index) ? take_checksum(set, index, &copy->checksum) : KTUNE_OK);
        TRY(keep_copy(set, index, copy));
    } else if (!is_there && !is_restored(set, index)) {
        TRY(put_back(set, index));
    }
    held->holds = copy->key = key;
    return KTUNE_OK;
}

ktune_status buffers_select(buffers *set, const uint32_t *config, input_set inputs)
{
    kernel_instance *instance = set->instance;
    hash selection = hash_of_bytes(instance->sizes, sizeof instance->sizes);
    hash_bytes(&selection, config, instance->kernel->parameter_count * sizeof *config);
    hash_integer(&selection, inputs);
    instance_select(instance, config);
    if (hash_equal(selection, set->selection))
        return KTUNE_OK;
    set->selection = (hash){0};
    TRY(host_bind(instance, set->arguments));
    hash pointers_key = set->data_key = host_data_key(instance, config, set->arguments);
    TRY(place_arguments(set, &pointers_key));
    for (uint32_t i = 0; i < template_of(set)->argument_count; i++) {
        const template_argument *argument = declared(set, i);
        if (!argument_is_data(argument))
            TRY(launch_set_pointers(instance, i, set->arguments, set->arguments[i].scalar));
        else if (host_has_input(argument) && !set->arguments[i].is_null)
            TRY(load_input(set, i, argument_sets_pointers(argument) ? pointers_key : set->data_key, inputs));
    }
    set->selection = selection;
    return KTUNE_OK;
}

/* A wrong kernel may have written the caller's input. If this fails, the context is lost anyway. */
static void hand_back(buffers *set, uint32_t index)
{
    const struct allocation *held = &set->memory[index];
    uint32_t sum = 0;
    if (!held->is_callers || hash_equal(held->holds, (hash){0}) || take_checksum(set, index, &sum) ||
        sum == current_copy(set, index)->checksum)
        return;
    (void)fill_input(set, index, INPUTS_USUAL);
}

void buffers_free(buffers *set)
{
    for (uint32_t i = 0; i < TEMPLATE_MAX_ARGUMENTS; i++) {
        hand_back(set, i);
        return_texture(set, set->arguments[i].texture);
        release(set, i);
    }
    text_free(&set->chunk);
    if (set->flush.address)
        driver_of(set)->release(set->session, set->flush);
    data_kernels_free(&set->kernels);
}

/* ---- Before a run ---- */

unsigned char buffers_poison(element_type type)
{
    return type.kind == ELEMENT_STRUCT ? STRUCT_POISON : type.format->poison;
}

/* Repeated, these are finite and far from zero in every real format. */
static unsigned char byte_of(element_type type, pattern filling)
{
    enum { HIGH = 0x7b, LOW = 0xfb };
    bool is_real = type.kind == ELEMENT_REAL || type.kind == ELEMENT_STRUCT;
    if (filling == PATTERN_POISON)
        return buffers_poison(type);
    return filling == PATTERN_HIGH ? HIGH : (filling == PATTERN_LOW) == is_real ? LOW : 0;
}

/* Around an input, poison shows a stray read in the result. Around anything else, a tiny number is changed
 * even by a stray `+=`, which NaN would absorb. */
static ktune_status paint_guards(buffers *set, uint32_t index, pattern filling)
{
    enum { TINY = 0x2b };
    struct allocation *held = &set->memory[index];
    unsigned char guard[GUARD_BYTES];
    bool is_written = declared(set, index)->access != ACCESS_IN || declared(set, index)->is_unchecked;
    unsigned char byte = filling == PATTERN_POISON && is_written
                             ? TINY
                             : byte_of(instance_type(set->instance, index), filling);
    if (held->has_guards && held->guard == byte)
        return KTUNE_OK;
    memset(guard, byte, sizeof guard);
    TRY(driver_of(set)->write(set->session, held->whole, 0, guard, sizeof guard));
    TRY(driver_of(set)->write(set->session, held->whole, GUARD_BYTES + held->bytes, guard, sizeof guard));
    held->has_guards = true;
    held->guard = byte;
    return KTUNE_OK;
}

/* The arguments that the setup stages other than `except` use. */
static uint64_t used_by_setup(const kernel_template *template, uint32_t except)
{
    uint64_t used = 0;
    for (uint32_t i = 0; i < template->stage_count; i++)
        if (i != except && template->stages.items[i].role == ROLE_SETUP)
            used |= stage_used(&template->stages.items[i]);
    return used;
}

/* Scratch that a check stage converts is an output in all but name. */
static bool holds_result(const kernel_template *template, size_t index)
{
    const template_argument *argument = &template->arguments[index];
    return argument_is_output(argument) ||
           (argument_is_buffer(argument) && argument->access == ACCESS_SCRATCH &&
            template_role_takes(template, ROLE_CHECK, index));
}

static bool setup_takes_output(const kernel_template *template)
{
    EACH_BIT (index, used_by_setup(template, ANY_VALUE))
        if (holds_result(template, index))
            return true;
    return false;
}

/* Then the others run too, since it may build on them; but not one that has only scratch of its own. */
bool buffers_need_setup_again(const kernel_template *template, uint32_t stage, bool inputs_changed)
{
    uint64_t shared = used_by_setup(template, stage);
    EACH_BIT (index, stage_used(&template->stages.items[stage]))
        if (argument_is_buffer(&template->arguments[index]) &&
            (argument_is_data(&template->arguments[index]) || holds_result(template, index) ||
             shared >> index & 1))
            return inputs_changed || setup_takes_output(template);
    return false;
}

static ktune_status restore(buffers *set, bool inputs_too)
{
    for (uint32_t i = 0; i < template_of(set)->argument_count; i++)
        if (set->memory[i].bytes && is_restored(set, i) &&
            (inputs_too || argument_is_output(declared(set, i))))
            TRY(put_back(set, i));
    return KTUNE_OK;
}

ktune_status buffers_restore(buffers *set)
{
    return restore(set, true);
}

static ktune_status restore_unchecked(buffers *set)
{
    for (uint32_t i = 0; i < template_of(set)->argument_count; i++) {
        uint32_t sum = 0;
        if (!declared(set, i)->is_unchecked || !set->memory[i].bytes || !is_watched(set, i) ||
            is_restored(set, i))
            continue;
        TRY(take_checksum(set, i, &sum));
        TRY(sum == current_copy(set, i)->checksum ? KTUNE_OK : put_back(set, i));
    }
    return KTUNE_OK;
}

ktune_status buffers_refresh(buffers *set, const variation *how)
{
    const backend *driver = driver_of(set);
    TRY(restore_unchecked(set));
    double start = clock_seconds();
    for (uint32_t i = 0; i < template_of(set)->argument_count && !set->skips_poison; i++) {
        struct allocation *held = &set->memory[i];
        bool varies = !how->only || how->only == i + 1;
        if (!held->whole.address)
            continue;
        TRY(set->is_bare ? KTUNE_OK : paint_guards(set, i, varies ? how->beyond : PATTERN_POISON));
        bool is_kept = host_has_input(declared(set, i)) ||
                       (how->follows_launch && declared(set, i)->access == ACCESS_SCRATCH);
        held->prefill =
            byte_of(instance_type(set->instance, i), varies && !is_kept ? how->prefill : PATTERN_POISON);
        if (!is_kept)
            TRY(driver->fill(set->session, driver->queue(set->session), set->arguments[i].buffer,
                             held->prefill, held->bytes));
    }
    TRY(restore(set, !how->follows_launch || how->inputs_changed || setup_takes_output(template_of(set))));
    TRY(driver->finish(set->session));
    set->kernels.busy_seconds += clock_seconds() - start;
    return KTUNE_OK;
}

ktune_status buffers_flush_cache(buffers *set)
{
    const device_properties *properties = &set->instance->kernel->device.properties;
    const backend *driver = driver_of(set);
    int64_t wanted = 2 * (properties->cache_bytes ? properties->cache_bytes : USUAL_CACHE_BYTES);
    if (!properties->is_cpu)
        wanted = MAXIMUM(wanted, driver->min_gpu_flush_bytes);
    size_t bytes = (size_t)MINIMUM(wanted, properties->max_buffer_bytes / 2);
    if (!set->flush.address)
        TRY(driver->allocate(set->session, bytes, &set->flush));
    return driver->fill(set->session, driver->queue(set->session), set->flush, 0, bytes);
}

/* ---- After a run ---- */

static ktune_status inspect_guard(buffers *set, uint32_t index, size_t start, text *complaint)
{
    const struct allocation *held = &set->memory[index];
    char painted[GUARD_BYTES], *found = NULL;
    uint32_t sum = 0;
    bool has_sum = false;
    memset(painted, held->guard, sizeof painted);
    /* On a CPU, so little is read more quickly than a kernel starts. */
    if (set->is_large && !set->instance->kernel->device.properties.is_cpu && start % WORD_BYTES == 0)
        TRY(data_kernels_checksum(&set->kernels, held->whole, start / WORD_BYTES, GUARD_BYTES / WORD_BYTES,
                                  &sum, &has_sum));
    if (has_sum && sum == checksum_of_bytes(painted, start, GUARD_BYTES))
        return KTUNE_OK;
    TRY(read_part(set, held->whole, start, GUARD_BYTES, &found));
    if (memcmp(found, painted, GUARD_BYTES) == 0)
        return KTUNE_OK;
    long long width = element_bytes(instance_type(set->instance, index));
    size_t at = 0;
    while (found[at] == painted[at])
        at++;
    text_format(complaint, "wrote %s[%lld], outside its %lld elements", declared(set, index)->name,
                (long long)(start + at) / width - GUARD_BYTES / width, (long long)held->bytes / width);
    return KTUNE_OK;
}

static ktune_status inspect_input(buffers *set, uint32_t index, text *complaint)
{
    uint32_t sum = 0;
    TRY(take_checksum(set, index, &sum));
    if (sum != current_copy(set, index)->checksum)
        text_format(complaint, "changed %s, whose access is \"in\"", declared(set, index)->name);
    return KTUNE_OK;
}

ktune_status buffers_inspect(buffers *set, text *complaint)
{
    for (uint32_t i = 0; i < template_of(set)->argument_count; i++) {
        const struct allocation *held = &set->memory[i];
        for (size_t side = 0; side < 2 && held->has_guards && !complaint->length; side++)
            TRY(inspect_guard(set, i, side * (GUARD_BYTES + held->bytes), complaint));
        if (declared(set, i)->access == ACCESS_IN && !declared(set, i)->is_unchecked && held->bytes &&
            !is_restored(set, i) && !complaint->length)
            TRY(inspect_input(set, i, complaint));
    }
    return text_status(complaint);
}
