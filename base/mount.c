#include "base/mount.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

enum { MAX_STEPS = 256 };

static const struct {
    const char *name;
    uint32_t magic;
    bool serves_containers; /* counts as local if the root folder is of this type too */
} network_types[] = {
    {"NFS", 0x6969, false},        {"Lustre", 0x0BD00BD0, false}, {"GPFS", 0x47504653, false},
    {"BeeGFS", 0x19830326, false}, {"PanFS", 0xAAD7AAEA, false},  {"Ceph", 0x00C36400, false},
    {"SMB", 0x517B, false},        {"SMB", 0xFF534D42, false},    {"SMB", 0xFE534D42, false},
    {"AFS", 0x5346414F, false},    {"AFS", 0x6B414653, false},    {"OCFS2", 0x7461636F, false},
    {"GFS2", 0x01161970, false},   {"Coda", 0x73757245, false},   {"9p", 0x01021997, true},
    {"FUSE", 0x65735546, true},
};

/* The real path of the file, or of the nearest folder above it that exists. A dangling link is followed,
 * because creating the file would follow it. */
static bool resolve(const char *path, char real[PATH_MAX])
{
    char nearest[2 * PATH_MAX], target[PATH_MAX];
    snprintf(nearest, PATH_MAX, "%s%s", *path == '/' ? "" : "./", path);
    for (int step = 0; step < MAX_STEPS && strlen(nearest) < PATH_MAX; step++) {
        if (realpath(nearest, real))
            return true;
        size_t folder = (size_t)(file_base_name(nearest) - nearest);
        ssize_t length = readlink(nearest, target, sizeof target - 1);
        if (length > 0) {
            target[length] = '\0';
            memcpy(nearest + (*target == '/' ? 0 : folder), target, (size_t)length + 1);
        } else {
            nearest[folder > 1 ? folder - 1 : folder] = '\0';
        }
    }
    return false;
}

/* The length of the deepest folder in the variable's list that holds `real`, or 0. */
static size_t listed_depth(const char *variable, const char *real)
{
    size_t deepest = 0;
    for (const char *at = getenv(variable); at && *at; at += *at == ':') {
        char typed[PATH_MAX], folder[PATH_MAX];
        int typed_length = (int)strcspn(at, ":");
        snprintf(typed, sizeof typed, "%.*s", typed_length, at);
        at += typed_length;
        size_t length = realpath(typed, folder) ? strlen(folder) : 0;
        if (length && strncmp(real, folder, length) == 0 &&
            (length == 1 || real[length] == '/' || !real[length]))
            deepest = MAXIMUM(deepest, length);
    }
    return deepest;
}

/* `f_type` is signed, and of a width that depends on the machine. */
static uint32_t magic_of(const char *path)
{
    struct statfs info;
    return statfs(path, &info) == 0 ? (uint32_t)info.f_type : 0;
}

const char *mount_network_name(const char *path)
{
    char real[PATH_MAX];
    if (!resolve(path, real))
        return NULL;
    size_t network = listed_depth("KTUNE_NETWORK_PATHS", real),
           local = listed_depth("KTUNE_LOCAL_PATHS", real);
    if (network || local)
        return network >= local ? "KTUNE_NETWORK_PATHS" : NULL;
    uint32_t magic = magic_of(real);
    for (size_t i = 0; i < COUNT_OF(network_types); i++)
        if (network_types[i].magic == magic)
            return network_types[i].serves_containers && magic_of("/") == magic ? NULL
                                                                                : network_types[i].name;
    return NULL;
}
