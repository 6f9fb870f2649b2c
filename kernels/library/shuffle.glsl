/* Numbers a block's threads, and where the stage shuffles, passes items between those of a subgroup.
 * Every subgroup has WARP threads: if a device has several sizes, the stage asks for that one. Vulkan does not
 * say which invocations share a subgroup, so a thread's number follows from its subgroup. */
#pragma once
#include "storage.glsl"

#if REDUCTION_shuffle || SHUFFLES

#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require

#define thread int(gl_SubgroupID * WARP + gl_SubgroupInvocationID)

/* As bits, since shuffles of 64-bit integers are an optional feature. */
#define shuffle_down(item, distance) from_bits(subgroupShuffleDown(to_bits(item), uint(distance)))
#define shuffle_up(item, distance) from_bits(subgroupShuffleUp(to_bits(item), uint(distance)))
#define shuffle_xor(item, mask) from_bits(subgroupShuffleXor(to_bits(item), uint(mask)))
#define shuffle_from(item, lane) from_bits(subgroupShuffle(to_bits(item), uint(lane)))

#else

#define thread int(gl_LocalInvocationID.x)

#endif
