/* The portable form, as HIP. It follows prelude.cu, and replaces what differs. */
#undef KTUNE_CUDA
#define KTUNE_HIP 1

#undef UNROLL_BY
#define UNROLL_BY(count) KTUNE_PRAGMA(unroll count)

/* Across the whole wave, whatever its size. */
#undef shuffle_from
#undef shuffle_up
#undef shuffle_down
#undef shuffle_xor
#define shuffle_from(item, lane) __shfl(item, lane)
#define shuffle_up(item, distance) __shfl_up(item, distance)
#define shuffle_down(item, distance) __shfl_down(item, distance)
#define shuffle_xor(item, mask) __shfl_xor(item, mask)

/* There is no cache for such loads, and __ldg takes only some types. */
#undef load_read_only
#define load_read_only(from) (*(from))
