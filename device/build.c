#include "device/build.h"

#include <stdlib.h>
#include <string.h>

#include "base/name.h"
#include "device/binary_cache.h"

enum { ENTRY_FORMAT = 4 }; /* raise it when a compiler's binary or the cache's entry changes its layout */

ktune_status build_open(build *self, const device_info *device, const char *cache, backend_session *session,
                        const compile_request *request, arena *memory)
{
    *self = (build){.device = device,
                    .cache = cache,
                    .session = session,
                    .request = *request,
                    .digest.flat = hash_of_string(request->source)};
    if (!(self->request.report = ARENA_NEW(memory, compile_report, 1)))
        return KTUNE_NO_MEMORY;
    self->request.report->memory = memory;
    self->request.may_omit_binary = true;
    return KTUNE_OK;
}

/* All that decides a binary, but for the compiler's version. */
static hash key_of(const build *self, bool of_tree)
{
    const compile_request *request = &self->request;
    const device_properties *properties = &self->device->properties;
    hash key = of_tree ? self->digest.tree : self->digest.flat;
    const char *fields[] = {KTUNE_VERSION, properties->backend, request->compiler->name, request->entry};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        hash_string(&key, fields[i]);
    hash_integer(&key, ENTRY_FORMAT);
    hash_integer(&key, request->max_registers * 4 + request->with_lines * 2 + of_tree);
    hash_integer(&key, request->warp_size);
    for (size_t i = 0; i < request->symbol_count; i++)
        hash_string(&key, request->symbols[i]);
    /* The digests leave out the files' names. */
    if (request->with_lines)
        hash_string(&key, of_tree ? request->tree.root : request->source);
    for (size_t i = 0; request->with_lines && of_tree && i < request->tree.header_count; i++)
        hash_string(&key, request->tree.headers[i].name);
    request->compiler->hash_target(properties, request, &key);
    return key;
}

/* A compiler that chooses among others may have left the work to one whose version has changed since. */
static bool is_of_another_compiler(const build *self)
{
    const compile_request *request = &self->request;
    const char *maker = request->report->compiler;
    bool differs =
        request->compiler->would_choose_another &&
        request->compiler->would_choose_another(&self->device->properties, request, request->report);
    for (const kernel_compiler *const *next = compiler_table; maker && *next; next++) {
        text version = {0};
        if ((*next)->name && name_starts_with(maker, (*next)->name) &&
            (*next)->version(&self->device->properties, &version) == KTUNE_OK)
            differs |= strcmp(text_string(&version), maker) != 0;
        text_free(&version);
    }
    return differs;
}

static bool may_read_flat(const compile_request *request)
{
    return request->source &&
           !(request->tree.root && (request->tree.is_preferred || request->compiler->keeps_host_code));
}

/* The cause of a failure may have been the machine's, so a compiler that is there is asked again. */
static bool find(build *self, const char *version, cache_entry *entry)
{
    for (int of_tree = !may_read_flat(&self->request); of_tree <= (self->request.tree.root != NULL);
         of_tree++)
        if (binary_cache_read(self->cache, key_of(self, of_tree), version, entry) &&
            (!version || (entry->status != KTUNE_COMPILE_FAILED && !is_of_another_compiler(self))))
            return true;
    return false;
}

static ktune_status compile_and_keep(build *self, const char *version)
{
    compile_report *report = self->request.report;
    text failure = {0};
    *report = (compile_report){.memory = report->memory};
    text_free(&self->binary);
    ktune_status status = self->request.compiler->compile(self->session, &self->device->properties,
                                                          &self->request, &self->binary, &self->used);
    bool is_verdict = status == KTUNE_COMPILE_FAILED || status == KTUNE_OUT_OF_RESOURCES;
    if (!self->cache || (status && !is_verdict))
        return status;
    text_add(&failure, status ? error_message() : "");
    bool of_tree = self->request.tree.root && (report->read_tree || !may_read_flat(&self->request));
    if (binary_cache_write(self->cache, key_of(self, of_tree), version,
                           &(cache_entry){status, status ? &failure : &self->binary, &self->used, report}))
        report->not_cached = arena_string(report->memory, error_message());
    if (status)
        error_set("%s", text_string(&failure));
    text_free(&failure);
    return status;
}

static ktune_status compile_unless_cached(build *self, bool reads_cache)
{
    cache_entry entry = {KTUNE_OK, &self->binary, &self->used, self->request.report};
    text version = {0};
    bool is_installed = self->request.compiler->version(&self->device->properties, &version) == KTUNE_OK;
    ktune_status status = KTUNE_OK;
    if (reads_cache && self->cache && find(self, is_installed ? text_string(&version) : NULL, &entry)) {
        self->request.report->from_cache = true;
        status = entry.status ? FAIL(entry.status, "%s", text_string(&self->binary)) : KTUNE_OK;
    } else {
        status = compile_and_keep(self, text_string(&version));
        if (status == KTUNE_NO_DEVICE && !is_installed && self->cache)
            error_append(". Nor does the cache %s have this code", self->cache);
    }
    text_free(&version);
    return status || !self->request.compiler->specialize
               ? status
               : self->request.compiler->specialize(self->session, &self->device->properties, &self->request,
                                                    &self->binary, &self->used);
}

void build_hash_variant(const build *self, hash *state)
{
    const compile_request *request = &self->request;
    hash_string(state, request->entry);
    hash_integer(state, request->max_registers);
    hash_integer(state, request->warp_size);
    if (request->report)
        hash_bytes(state, &request->report->constants, sizeof(hash));
}

ktune_status build_compile(build *self)
{
    return compile_unless_cached(self, true);
}

static ktune_status load(build *self, backend_function **function)
{
    return self->device->backend->load(self->session, &self->device->properties, &self->request,
                                       self->binary.length ? &self->binary : NULL, function, &self->used);
}

ktune_status build_load(build *self, bool is_compiled, backend_function **function)
{
    /* Asking a driver for its binary takes time, and without a cache nobody needs it. */
    if (!is_compiled && (self->cache || !self->request.compiler->needs_device))
        TRY(build_compile(self));
    ktune_status status = load(self, function);
    if (!status || status == KTUNE_OUT_OF_RESOURCES || status == KTUNE_UNDECIDED ||
        !self->request.report->from_cache)
        return status;
    TRY(compile_unless_cached(self, false));
    return load(self, function);
}
