/* Which paths lie on a network file system, where locks cannot be trusted. */
#ifndef BASE_MOUNT_H
#define BASE_MOUNT_H

/* The name of the network file system that holds `path`, or would hold it once created; NULL for a local one.
 * KTUNE_NETWORK_PATHS and KTUNE_LOCAL_PATHS list folders that override the detection. */
const char *mount_network_name(const char *path);

#endif
