/* data_kernels.gpu in GLSL, with the same macros and the same task. */
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require

#define bits8 uint8_t
#define bits16 uint16_t
#define bits32 uint
#define bits64 uint64_t
#define uint32 uint
#define uint64 uint64_t

layout(local_size_x = THREADS) in;

struct task {
    uint64 first, count, span;
    uint64 seed;
    uint64 poison, prefill;
    uint64 relative, absolute;
    uint64 stride, offset, each, lanes, vector_bytes;
};

layout(push_constant) uniform arguments { task job; };
layout(binding = 0) writeonly buffer Results { uint results[]; };

/* A binding has fewer than 2^32 bytes. */
#define thread gl_LocalInvocationID.x
#define EACH_ITEM(i)                                                                                         \
    for (uint i = uint(job.first + gl_WorkGroupID.x * job.span) + thread,                                    \
              end = uint(job.first + min((gl_WorkGroupID.x + 1) * job.span, job.count));                     \
         i < end; i += THREADS)

shared uint total;

void add_up(uint own)
{
    if (thread == 0)
        total = 0;
    barrier();
    atomicAdd(total, own);
    barrier();
    if (thread == 0)
        results[gl_WorkGroupID.x] = total;
}

#ifdef CHECKSUM

layout(binding = 1) readonly buffer Words { uint words[]; };
layout(binding = 2) readonly buffer Unused { uint unused[]; };

void ENTRY()
{
    uint sum = 0;
    EACH_ITEM(i) {
        uint mixed = words[i] ^ i * 0x9e3779b9u;
        mixed = (mixed ^ mixed >> 16) * 0x85ebca6bu;
        mixed = (mixed ^ mixed >> 13) * 0xc2b2ae35u;
        sum += mixed ^ mixed >> 16;
    }
    add_up(sum);
}

#else

/* Scalars are held in a WORD, so that a device needs narrow types only in memory. */
#if BYTES == 8
#define WORD uint64_t
#else
#define WORD uint
#endif
#define SIGN_BIT (WORD(1) << (8 * BYTES - 1))
#define ALL_BITS (SIGN_BIT + (SIGN_BIT - 1))

#if defined(PRECISION) && BYTES == 8
#define real_of uint64BitsToDouble
#define bits_of doubleBitsToUint64
#define SIGN_SHIFT 0
#else
#define real_of uintBitsToFloat
#define bits_of floatBitsToUint
#define SIGN_SHIFT (32 - 8 * BYTES)
#endif

#endif
#ifdef FILL

layout(binding = 1) writeonly buffer Data { BITS data[]; };
layout(binding = 2) readonly buffer Unused { uint unused[]; };

WORD random_number(uint index)
{
    uint64 word = job.seed + (uint64(index) + 1) * 0x9e3779b97f4a7c15ul;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9ul;
    word = (word ^ word >> 27) * 0x94d049bb133111ebul;
    word ^= word >> 31;
#ifdef PRECISION
    /* A division need not be exact, but this product is. */
    const REAL step = REAL(1) / REAL(1ul << (PRECISION - 1));
    WORD bits = bits_of(REAL(WORD(word >> (64 - PRECISION))) * step - 1), magnitude = bits << 1 >> 1;
    return magnitude != 0 ? (bits - magnitude) >> SIGN_SHIFT | (magnitude - REBIAS) >> FRACTION_SHIFT : WORD(0);
#else
    return WORD(word % VALUE_COUNT - BELOW_ZERO);
#endif
}

void ENTRY()
{
    EACH_ITEM(i)
        data[i] = BITS(random_number(i));
}

#endif
#ifdef COMPARE

#if DENSE
layout(binding = 1) readonly buffer Actual { BITS actual[]; };
layout(binding = 2) readonly buffer Expected { BITS expected[]; };
#define LOAD(data, i) WORD(data[i])
#else
layout(binding = 1) readonly buffer Actual { bits8 actual[]; };
layout(binding = 2) readonly buffer Expected { bits8 expected[]; };

uint place_of(uint i)
{
    uint each = uint(job.each), lanes = uint(job.lanes);
    return i / each * uint(job.stride) + uint(job.offset) + i % each / lanes * uint(job.vector_bytes) +
           i % lanes * BYTES;
}

/* The field of a packed struct may lie anywhere. */
#define BYTE(data, at, k) (k < BYTES ? WORD(data[at + k % BYTES]) << 8 * (k % BYTES) : WORD(0))
#define BYTES_AT(data, at)                                                                                   \
    (BYTE(data, at, 0) | BYTE(data, at, 1) | BYTE(data, at, 2) | BYTE(data, at, 3) | BYTE(data, at, 4) |     \
     BYTE(data, at, 5) | BYTE(data, at, 6) | BYTE(data, at, 7))
#define LOAD(data, i) BYTES_AT(data, place_of(i))
#endif

#ifdef PRECISION
REAL decode(WORD bits)
{
#if BYTES >= 4
    return real_of(bits);
#else
    const WORD code = bits & (SIGN_BIT - 1), one = WORD(1) << (PRECISION - 1);
    REAL magnitude = code < one ? real_of((one << FRACTION_SHIFT) + REBIAS) * (REAL(code) * (1.0 / one))
                                : real_of((code << FRACTION_SHIFT) + REBIAS);
    return (bits & SIGN_BIT) != 0 ? -magnitude : magnitude;
#endif
}

/* A driver may assume that no real is infinite or NaN, and may flush subnormals. So those are told by their
 * bits, and the host judges any two of them that differ. */
bool is_close(WORD a, WORD e, REAL relative, REAL absolute)
{
    bool are_finite = max(a & (SIGN_BIT - 1), e & (SIGN_BIT - 1)) < WORD(FIRST_SPECIAL);
    return a == e || (are_finite && abs(decode(a) - decode(e)) < absolute + relative * abs(decode(e)));
}
#else
bool is_close(WORD actual_bits, WORD expected_bits, REAL relative, REAL absolute)
{
    const WORD zero = BELOW_ZERO != 0 ? SIGN_BIT : WORD(0), a = actual_bits ^ zero, e = expected_bits ^ zero;
    WORD apart = a > e ? a - e : e - a, size = e > zero ? e - zero : zero - e;
    return REAL(apart) <= absolute + relative * REAL(size);
}
#endif

void ENTRY()
{
    const REAL relative = real_of(REAL_BITS(job.relative)), absolute = real_of(REAL_BITS(job.absolute));
    uint differing = 0;
    EACH_ITEM(i) {
        WORD a = LOAD(actual, i), e = LOAD(expected, i);
        bool is_untouched = a == (WORD(job.prefill) & ALL_BITS) && e == (WORD(job.poison) & ALL_BITS);
        differing += uint(!is_close(a, e, relative, absolute) && !is_untouched);
    }
    add_up(differing);
}

#endif
