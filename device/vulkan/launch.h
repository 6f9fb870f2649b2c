/* Loaded shaders and their launches, as the backend's table has them. */
#ifndef DEVICE_VULKAN_LAUNCH_H
#define DEVICE_VULKAN_LAUNCH_H

#include "device/backend.h"

ktune_status vulkan_load(backend_session *session, const device_properties *device,
                         const compile_request *request, const text *binary, backend_function **result,
                         kernel_usage *used);
void vulkan_unload(backend_session *session, backend_function *function);
ktune_status vulkan_check_arguments(backend_function *function, const launch_argument *arguments,
                                    size_t count, size_t *culprit);
ktune_status vulkan_launch(backend_session *session, void *queue, backend_function *function,
                           const launch_description *request);

#endif
