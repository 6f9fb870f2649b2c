#include "tuner/measure/buffers.h"

#include <string.h>

#include "tuner/measure/host_data.h"

enum { GUARD_BYTES = 16384, USUAL_CACHE_BYTES = 64 << 20, CHUNK_BYTES = 1 << 20 };

static const backend *driver_of(const buffers *set)
{
    return set->instance->kernel->device.backend;
}

static const template_argument *declared(const buffers *set, uint32_t index)
{
    return &set->instance->kernel->template->arguments[index];
}

/* Around an input, poison shows a stray read in the result. Around anything else, a tiny number is changed
 * even by a stray `+=`, which NaN would absorb. */
static unsigned char guard_byte(const buffers *set, uint32_t index)
{
    return declared(set, index)->access == ACCESS_IN ? host_poison(set->instance->kernel->types[index])
                                                     : 0x2b;
}

static void release(buffers *set, uint32_t index)
{
    struct allocation *held = &set->memory[index];
    if (set->arguments[index].buffer.address && !held->is_callers)
        driver_of(set)->release_view(set->arguments[index].buffer);
    if (held->whole.address)
        driver_of(set)->release(set->session, held->whole);
    if (held->pristine.address)
        driver_of(set)->release(set->session, held->pristine);
    set->arguments[index].buffer = (device_buffer){0};
    *held = (struct allocation){0};
}

static ktune_status compare_with_input(buffers *set, uint32_t index)
{
    struct allocation *held = &set->memory[index];
    if (!set->chunk.length && !text_extend(&set->chunk, CHUNK_BYTES))
        return FAIL_MEMORY();
    for (size_t at = 0; at < held->bytes && held->intact; at += CHUNK_BYTES) {
        size_t bytes = MINIMUM(CHUNK_BYTES, held->bytes - at);
        TRY(driver_of(set)->read(set->session, set->arguments[index].buffer, at, set->chunk.data, bytes));
        held->intact = memcmp(set->chunk.data, set->inputs[index].data + at, bytes) == 0;
    }
    return KTUNE_OK;
}

/* A wrong kernel may have written the caller's input. If this fails, the context is lost anyway. */
static void hand_back(buffers *set, uint32_t index)
{
    const struct allocation *held = &set->memory[index];
    if (held->is_callers && set->inputs[index].length == held->bytes &&
        compare_with_input(set, index) == KTUNE_OK && !held->intact)
        (void)driver_of(set)->write(set->session, set->arguments[index].buffer, 0, set->inputs[index].data,
                                    held->bytes);
}

static void return_texture(buffers *set, backend_texture *texture)
{
    if (texture)
        driver_of(set)->return_texture(set->session, texture, false);
}

void buffers_free(buffers *set)
{
    for (uint32_t i = 0; i < TEMPLATE_MAX_ARGUMENTS; i++) {
        hand_back(set, i);
        return_texture(set, set->arguments[i].texture);
        release(set, i);
        text_free(&set->inputs[i]);
    }
    text_free(&set->chunk);
    if (set->flush.address)
        driver_of(set)->release(set->session, set->flush);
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
        held->is_callers = held->intact = true;
        return KTUNE_OK;
    }
    TRY(driver_of(set)->allocate(set->session, bytes + 2 * GUARD_BYTES, &held->whole));
    if (argument_is_output(declared(set, index)) && host_has_input(declared(set, index)))
        TRY(driver_of(set)->allocate(set->session, MAXIMUM(bytes, 1), &held->pristine));
    return driver_of(set)->view(held->whole, GUARD_BYTES, MAXIMUM(bytes, 1), &set->arguments[index].buffer);
}

static ktune_status make_input(buffers *set, uint32_t index)
{
    text *input = &set->inputs[index];
    set->memory[index].intact &= set->memory[index].is_callers; /* its input is a copy of it */
    text_truncate(input, 0);
    if (!text_extend(input, set->arguments[index].bytes))
        return FAIL_MEMORY();
    ktune_status status = host_fill(set->instance, index, input->data, input->length);
    if (status)
        text_truncate(input, 0);
    return status;
}

/* Sets every buffer and texture, and adds their addresses and handles to `key`. */
static ktune_status place_arguments(buffers *set, hash *key)
{
    uint32_t count = set->instance->kernel->template->argument_count;
    for (uint32_t i = 0; i < count; i++) {
        ktune_status status = argument_is_buffer(declared(set, i)) ? allocate(set, i) : KTUNE_OK;
        if (status)
            return FAIL_AT(status, "%s, of %zu bytes: ", declared(set, i)->name, set->arguments[i].bytes);
        hash_bytes(key, &set->arguments[i].buffer, sizeof set->arguments[i].buffer);
        hash_integer(key, (int64_t)set->arguments[i].bytes);
    }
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
    return KTUNE_OK;
}

static ktune_status load_input(buffers *set, uint32_t index, bool same_data, bool same_pointers)
{
    struct allocation *held = &set->memory[index];
    if (!same_data)
        TRY(make_input(set, index));
    if (!same_pointers && argument_sets_pointers(declared(set, index))) {
        held->intact = false;
        TRY(launch_set_pointers(set->instance, index, set->arguments, set->inputs[index].data));
    }
    if ((!held->intact || held->set_up) && host_has_input(declared(set, index)))
        TRY(driver_of(set)->write(set->session,
                                  held->pristine.address ? held->pristine : set->arguments[index].buffer, 0,
                                  set->inputs[index].data, held->bytes));
    held->intact = true;
    return KTUNE_OK;
}

ktune_status buffers_select(buffers *set, const uint32_t *config)
{
    instance_select(set->instance, config);
    TRY(host_bind(set->instance, set->arguments));
    hash key = host_data_key(set->instance, config, set->arguments), pointers_key = key;
    bool same_data = memcmp(&key, &set->inputs_key, sizeof key) == 0;
    set->inputs_key = (hash){0};
    TRY(place_arguments(set, &pointers_key));
    bool same_pointers = same_data && memcmp(&pointers_key, &set->pointers_key, sizeof key) == 0;
    for (uint32_t i = 0; i < set->instance->kernel->template->argument_count; i++) {
        if (argument_is_data(declared(set, i)))
            TRY(load_input(set, i, same_data, same_pointers));
        else
            TRY(launch_set_pointers(set->instance, i, set->arguments, set->arguments[i].scalar));
    }
    set->inputs_key = key;
    set->pointers_key = pointers_key;
    return KTUNE_OK;
}

ktune_status buffers_restore(buffers *set)
{
    const backend *driver = driver_of(set);
    for (uint32_t i = 0; i < set->instance->kernel->template->argument_count; i++)
        if (set->memory[i].pristine.address)
            TRY(driver->copy(set->session, driver->queue(set->session), set->arguments[i].buffer,
                             set->memory[i].pristine, set->memory[i].bytes));
    return KTUNE_OK;
}

ktune_status buffers_refresh(buffers *set)
{
    const backend *driver = driver_of(set);
    unsigned char guard[GUARD_BYTES];
    for (uint32_t i = 0; i < set->instance->kernel->template->argument_count; i++) {
        const struct allocation *held = &set->memory[i];
        if (!held->whole.address)
            continue;
        memset(guard, guard_byte(set, i), sizeof guard);
        TRY(driver->write(set->session, held->whole, 0, guard, sizeof guard));
        TRY(driver->write(set->session, held->whole, GUARD_BYTES + held->bytes, guard, sizeof guard));
        if (!host_has_input(declared(set, i)))
            TRY(driver->fill(set->session, driver->queue(set->session), set->arguments[i].buffer,
                             host_poison(set->instance->kernel->types[i]), held->bytes));
    }
    TRY(buffers_restore(set));
    return driver->finish(set->session);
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

ktune_status buffers_read(buffers *set, uint32_t index, text *contents)
{
    text_truncate(contents, 0);
    if (!text_extend(contents, set->arguments[index].bytes))
        return FAIL_MEMORY();
    return driver_of(set)->read(set->session, set->arguments[index].buffer, 0, contents->data,
                                contents->length);
}

static ktune_status inspect_guards(buffers *set, uint32_t index, text *complaint)
{
    const struct allocation *held = &set->memory[index];
    long long width = element_bytes(set->instance->kernel->types[index]);
    for (int side = 0; side < 2; side++) {
        unsigned char guard[GUARD_BYTES];
        size_t start = side ? GUARD_BYTES + held->bytes : 0, at = 0;
        TRY(driver_of(set)->read(set->session, held->whole, start, guard, sizeof guard));
        while (at < sizeof guard && guard[at] == guard_byte(set, index))
            at++;
        if (at < sizeof guard && !complaint->length)
            text_format(complaint, "wrote %s[%lld], outside its %lld elements", declared(set, index)->name,
                        (long long)(start + at) / width - GUARD_BYTES / width,
                        (long long)held->bytes / width);
    }
    return KTUNE_OK;
}

static ktune_status inspect_input(buffers *set, uint32_t index, text *complaint)
{
    struct allocation *held = &set->memory[index];
    TRY(compare_with_input(set, index));
    /* A setup stage may well write an input: it stands in for the caller. */
    held->set_up = held->set_up ||
                   (!held->intact && template_role_takes(set->instance->kernel->template, ROLE_SETUP, index));
    if (!held->intact && !held->set_up && !complaint->length)
        text_format(complaint, "changed %s, whose access is \"in\"", declared(set, index)->name);
    return KTUNE_OK;
}

ktune_status buffers_inspect(buffers *set, text *complaint)
{
    for (uint32_t i = 0; i < set->instance->kernel->template->argument_count; i++) {
        if (set->memory[i].whole.address)
            TRY(inspect_guards(set, i, complaint));
        if (declared(set, i)->access == ACCESS_IN)
            TRY(inspect_input(set, i, complaint));
    }
    return text_status(complaint);
}
