/* The language's probe kernel as SPIR-V, for a machine that has modules to tune and no glslc. */
#ifndef DEVICE_VULKAN_PROBE_MODULE_H
#define DEVICE_VULKAN_PROBE_MODULE_H

#include <stdint.h>

/* clang-format off */
static const uint32_t vulkan_probe_module[] = {
    0x07230203, 0x10300, 0, 12, 0,                     /* version 1.3, with ids below 12 */
    0x20011, 1,                                        /* OpCapability Shader */
    0x3000e, 0, 1,                                     /* OpMemoryModel Logical GLSL450 */
    0x6000f, 5, 1, 0x6e75746b, 0x72705f65, 0x0065626f, /* OpEntryPoint GLCompute %1 "ktune_probe" */
    0x60010, 1, 17, 1, 1, 1,                           /* OpExecutionMode %1 LocalSize 1 1 1 */
    0x30047, 5, 2,                                     /* OpDecorate %5 Block */
    0x50048, 5, 0, 35, 0,                              /* OpMemberDecorate %5 0 Offset 0 */
    0x40047, 8, 34, 0,                                 /* OpDecorate %8 DescriptorSet 0 */
    0x40047, 8, 33, 0,                                 /* OpDecorate %8 Binding 0 */
    0x20013, 2,                                        /* %2 = OpTypeVoid */
    0x30021, 3, 2,                                     /* %3 = OpTypeFunction %2 */
    0x40015, 4, 32, 1,                                 /* %4 = OpTypeInt 32 1 */
    0x3001e, 5, 4,                                     /* %5 = OpTypeStruct %4 */
    0x40020, 6, 12, 5,                                 /* %6 = OpTypePointer StorageBuffer %5 */
    0x40020, 7, 9, 5,                                  /* %7 = OpTypePointer PushConstant %5 */
    0x4003b, 6, 8, 12,                                 /* %8 = OpVariable %6: the cell */
    0x4003b, 7, 9, 9,                                  /* %9 = OpVariable %7: the token */
    0x50036, 2, 1, 0, 3,                               /* %1 = OpFunction %2 None %3 */
    0x200f8, 10,                                       /* OpLabel */
    0x4003d, 5, 11, 9,                                 /* %11 = OpLoad %5 %9 */
    0x3003e, 8, 11,                                    /* OpStore %8 %11 */
    0x100fd, 0x10038,                                  /* OpReturn, OpFunctionEnd */
};
/* clang-format on */

#endif
