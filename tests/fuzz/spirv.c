/* A SPIR-V module: its reader, its signature and its reflection. */
#include "device/vulkan/reflect.h"
#include "device/vulkan/signature.h"
#include "tests/fuzz/fuzz.h"

static void check(const module_reflection *module)
{
    REQUIRE(module->listing);
    for (const reflected_block *one = module->blocks; one < module->blocks + module->block_count; one++)
        REQUIRE(one->count && one->first + one->count <= module->parameter_count && one->type->member_count);
    for (size_t i = 0; i < module->parameter_count; i++)
        REQUIRE(*module->parameters[i].name && module->parameters[i].type);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const compile_constant constants[] = {{"0", .integer = 3}, {"SHARE", .is_real = true, .real = 2}};
    arena memory = {0};
    text binary = {.data = (char *)data, .length = size};
    compile_request request = {
        .module = "", .constants = constants, .constant_count = 2, .block = (uint32_t[]){8, 2, 1}};
    shader subject;
    module_reflection module;
    if (shader_read(&binary, &request, &memory, &subject) == KTUNE_OK) {
        REQUIRE(shader_report_parameters(&subject, &(compile_report){.memory = &memory}) == KTUNE_OK);
        (void)shader_check_limits(&subject, &(device_properties){.max_threads = 64}, request.block);
    }
    if (shader_reflect(&request, &binary, &memory, &module) == KTUNE_OK)
        check(&module);
    arena_free(&memory);
    return 0;
}
