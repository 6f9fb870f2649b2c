/* Asks a compiler about a kernel: declarations follow the source, and their values are read from the PTX. */
#ifndef DEVICE_CUDA_PTX_H
#define DEVICE_CUDA_PTX_H

#include "device/compiler.h"

void ptx_ask_signature(const char *entry, text *source);
/* Whether a compilation failed with an error in those declarations, and should be repeated without them. */
bool ptx_blames_signature(ktune_status status);
/* Sets the report's parameters, if the PTX has them. */
ktune_status ptx_read_signature(const char *ptx, compile_report *report);

/* For a compiler that cannot be asked for lowered names. */
void ptx_ask_names(const compile_request *request, text *source);
/* The lowered name of the entry (0) or of a symbol (from 1), in `memory`. NULL if the PTX lacks it. */
const char *ptx_read_name(const char *ptx, size_t number, arena *memory);
/* Blanks what ptx_ask_names added, since a driver need not accept the address of a kernel as data. */
void ptx_remove_names(char *ptx);

/* Restores the names of source files, before which NVRTC has put the working folder, whatever they are
 * relative to. */
void ptx_restore_file_names(text *ptx);

/* The most threads that the entry's __launch_bounds__ allow in a block; 0 if it has none. */
int64_t ptx_max_threads(const char *ptx, const char *lowered_name);

#endif
