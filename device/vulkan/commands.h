/* Recording, submitting and timing a session's commands. They run in order, each after all that was submitted
 * before it. But for the last three functions, the caller holds the session's lock. */
#ifndef DEVICE_VULKAN_COMMANDS_H
#define DEVICE_VULKAN_COMMANDS_H

#include "device/backend.h"
#include "device/vulkan/session.h"

/* The command buffer in which to record one operation. */
ktune_status commands_begin(backend_session *session, VkCommandBuffer *commands);
/* Submits it to `queue`, a ktune_vulkan_queue, unless the timer runs. */
ktune_status commands_end(backend_session *session, void *queue);
/* Between those two. The sets live until the commands have run. */
ktune_status commands_allocate_sets(backend_session *session, const VkDescriptorSetLayout *layouts,
                                    uint32_t set_count, uint32_t descriptor_count, VkDescriptorSet *sets);
/* Ends any timing, and waits for all that is in the session's queue, whoever submitted it. */
ktune_status commands_wait(backend_session *session);
/* Waits for the session's own submissions, on whatever queue, without a use of any queue. */
ktune_status commands_drain(backend_session *session);
void commands_free(backend_session *session);

ktune_status vulkan_timer_start(backend_session *session);
ktune_status vulkan_timer_stop(backend_session *session, double *milliseconds);
ktune_status vulkan_finish(backend_session *session);

#endif
