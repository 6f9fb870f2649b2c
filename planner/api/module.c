/* A stage's compiled module, for callers who make their own pipelines. */
#include <stdlib.h>

#include "planner/api/handles.h"
#include "planner/instance/fit.h"

typedef struct owned_module {
    ktune_module public; /* first, so that the caller's pointer is this struct's */
    arena memory;
} owned_module;

static ktune_status describe(kernel_instance *instance, const ktune_stage *shape, build *compiled,
                             owned_module *owner)
{
    const bound_kernel *kernel = instance->kernel;
    if (!kernel->compiler || !kernel->compiler->describe_module)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "'%s' takes no SPIR-V; ktune_plan_source gives the code to compile for it",
                    kernel->device.name);
    TRY(fit_request(instance, shape->index, shape, &owner->memory, compiled));
    compiled->request.is_for_caller = true;
    TRY(fit_compile(instance, shape->index, compiled));
    return kernel->compiler->describe_module(&kernel->device.properties, &compiled->request,
                                             &compiled->binary, &owner->memory, &owner->public);
}

ktune_status ktune_plan_module(const ktune_plan *plan, size_t stage, ktune_module **module)
{
    REQUIRE(module);
    kernel_instance instance;
    build compiled = {0};
    owned_module *result = NULL;
    ktune_status status = plan_instance_at_stage(plan, stage, &instance);
    if (!status)
        status = (result = calloc(1, sizeof *result))
                     ? describe(&instance, &plan->stages[stage], &compiled, result)
                     : FAIL_MEMORY();
    instance_close(&instance);
    text_free(&compiled.binary);
    if (status)
        ktune_module_free((ktune_module *)result);
    *module = status ? NULL : (ktune_module *)result;
    return status;
}

void ktune_module_free(ktune_module *module)
{
    owned_module *owner = (owned_module *)module;
    if (owner)
        arena_free(&owner->memory);
    free(owner);
}
