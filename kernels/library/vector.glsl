/* Moves VECTOR elements, which have at most 16 bytes, in one access. A `raw` holds their bits as memory does,
 * and `items` their values. Unpacking is apart from fetching, so that a GPU need not wait for a load at once. */
#pragma once
#include "storage.glsl"

#define raw uvec4
#define items computed[VECTOR]

#if VECTOR * STORED_BYTES == 16
#define stored_vector uvec4
#define to_raw(vector) (vector)
#define from_raw(vector) (vector)
#elif VECTOR * STORED_BYTES == 8
#define stored_vector uvec2
#define to_raw(vector) raw(vector, 0, 0)
#define from_raw(vector) (vector).xy
#else
#if VECTOR * STORED_BYTES == 4
#define stored_vector uint
#elif VECTOR * STORED_BYTES == 2
#define stored_vector uint16_t
#else
#define stored_vector uint8_t
#endif
#define to_raw(vector) raw(uint(vector), 0, 0, 0)
#define from_raw(vector) stored_vector((vector).x)
#endif

bits get_lane(raw vector, int lane)
{
#if STORED_BYTES == 8
    return lane == 0 ? vector.xy : vector.zw;
#elif STORED_BYTES == 4
    return vector[lane];
#else
    return bitfieldExtract(vector[lane * STORED_BYTES / 4], lane * STORED_BYTES % 4 * 8, 8 * STORED_BYTES);
#endif
}

/* The lane must be zero so far. */
void set_lane(inout raw vector, int lane, bits code)
{
#if STORED_BYTES == 8
    vector = lane == 0 ? raw(code, vector.zw) : raw(vector.xy, code);
#else
    vector[lane * STORED_BYTES / 4] |= code << lane * STORED_BYTES % 4 * 8;
#endif
}

items unpack(raw vector)
{
    items result;
    UNROLLED(lane, VECTOR)
        result[lane] = widen(get_lane(vector, lane));
    return result;
}

raw pack(items values)
{
    raw result = raw(0);
    UNROLLED(lane, VECTOR)
        set_lane(result, lane, narrow(values[lane]));
    return result;
}

/* Declares the array `name`, and the same binding as an array of vectors. Any offset that a binding may have
 * suits them, so alignment is a matter of the index alone. */
#define DECLARE_BUFFER(place, qualifiers, name)                                                              \
    layout(binding = place) qualifiers buffer name##_as_elements { stored name[]; };                         \
    layout(binding = place) qualifiers buffer name##_as_vectors { stored_vector name##_vectors[]; };

/* name_fetch takes an index that is a multiple of VECTOR. name_fetch_first takes any, and gives zeros after
 * `count` elements. Narrow lanes must be packed, so with a branch for each, each load would wait for the last. */
#define DEFINE_FETCH(name)                                                                                   \
    raw name##_fetch(uint at) { return to_raw(name##_vectors[at / VECTOR]); }                                \
    raw name##_fetch_first(uint at, int count)                                                               \
    {                                                                                                        \
        raw result = raw(0);                                                                                 \
        if (VECTOR > 1 && count >= VECTOR && at % VECTOR == 0)                                               \
            result = name##_fetch(at);                                                                       \
        else if (STORED_BYTES >= 4 || count > 0)                                                             \
            UNROLLED(lane, VECTOR)                                                                           \
                if (STORED_BYTES < 4 || lane < count) {                                                      \
                    bits code = bits(name[at + (STORED_BYTES < 4 ? min(lane, count - 1) : lane)]);           \
                    set_lane(result, lane, lane < count ? code : bits(0));                                   \
                }                                                                                            \
        return result;                                                                                       \
    }

/* name_put and name_put_first, likewise. */
#define DEFINE_PUT(name)                                                                                     \
    void name##_put(uint at, raw vector) { name##_vectors[at / VECTOR] = from_raw(vector); }                 \
    void name##_put_first(uint at, raw vector, int count)                                                    \
    {                                                                                                        \
        if (VECTOR > 1 && count >= VECTOR && at % VECTOR == 0)                                               \
            name##_put(at, vector);                                                                          \
        else                                                                                                 \
            UNROLLED(lane, VECTOR)                                                                           \
                if (lane < count)                                                                            \
                    name[at + lane] = stored(get_lane(vector, lane));                                        \
    }

#define INPUT_BUFFER(place, name) DECLARE_BUFFER(place, restrict readonly, name) DEFINE_FETCH(name)
