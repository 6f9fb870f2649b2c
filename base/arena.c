#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 16384 };

struct arena_block {
    struct arena_block *older;
    size_t used, capacity;
    alignas(max_align_t) unsigned char data[];
};

void *arena_array(arena *memory, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        error_set("out of memory");
        return NULL;
    }
    bytes = (bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    struct arena_block *block = memory->newest;
    if (!block || block->capacity - block->used < bytes) {
        size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        block = malloc(sizeof *block + capacity);
        if (!block) {
            error_set("out of memory");
            return NULL;
        }
        block->older = memory->newest;
        block->used = 0;
        block->capacity = capacity;
        memory->newest = block;
    }
    void *result = memset(block->data + block->used, 0, bytes);
    block->used += bytes;
    memory->bytes += bytes;
    return result;
}

void *arena_copy(arena *memory, const void *data, size_t bytes)
{
    void *copy = arena_array(memory, bytes + 1, 1);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

char *arena_string(arena *memory, const char *string)
{
    return arena_copy(memory, string, strlen(string));
}

char *arena_format_list(arena *memory, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *result = arena_array(memory, (size_t)length + 1, 1);
    if (result)
        vsnprintf(result, (size_t)length + 1, format, arguments);
    return result;
}

char *arena_format(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *result = arena_format_list(memory, format, arguments);
    va_end(arguments);
    return result;
}

void arena_reset(arena *memory)
{
    while (memory->newest && memory->newest->older) {
        struct arena_block *block = memory->newest;
        memory->newest = block->older;
        free(block);
    }
    if (memory->newest)
        memory->newest->used = 0;
    memory->bytes = 0;
}

void arena_free(arena *memory)
{
    arena_reset(memory);
    free(memory->newest);
    memory->newest = NULL;
}
