/* Vulkan promises only 65,535 blocks along an axis, so a longer row of blocks is folded into layers along z.
 * The last layer may have blocks to spare. */
#pragma once

#define block_number (gl_WorkGroupID.z * gl_NumWorkGroups.x + gl_WorkGroupID.x)
