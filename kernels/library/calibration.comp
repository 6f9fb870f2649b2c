/* calibration.gpu in GLSL. LANES is 4. */
#version 450

#define WINDOW 4

layout(local_size_x = THREADS) in;
layout(binding = 0) readonly buffer Data { vec4 data[]; };
layout(binding = 1) buffer Sink { uint sink; };
layout(push_constant) uniform Arguments { int steps; float seed; };

shared float cells[THREADS];
shared vec4 tile[(WINDOW + CHAINS) * THREADS];

void probe()
{
    const uint thread = gl_LocalInvocationID.x;
#if defined(PROBE_barrier_ns)
    cells[thread] = seed;
    for (int step = 0; step < steps; step++) {
        barrier();
        float neighbour = cells[(thread + 1) % THREADS];
        barrier();
        cells[thread] = neighbour + seed;
    }
    if (cells[thread] == -seed)
        sink = 1;
#elif defined(PROBE_atomic_ns)
    for (int step = 0; step < steps && thread == 0; step++) {
        uint expected, found = 0;
        do {
            expected = found;
            found = atomicCompSwap(sink, expected, floatBitsToUint(uintBitsToFloat(expected) + seed));
        } while (found != expected);
    }
#elif defined(PROBE_launch_us) || defined(PROBE_block_ns) || defined(PROBE_thread_ns)
    if (int(thread) == steps - 1)
        sink = 1;
#else
    vec4 sums[CHAINS];
    for (int c = 0; c < CHAINS; c++)
        sums[c] = vec4(0, 1, 2, 3) + seed + float(c + thread);
#if defined(PROBE_shared_gbs)
    for (uint i = thread; i < tile.length(); i += THREADS)
        tile[i] = vec4(seed);
    barrier();
#endif
    for (int step = 0; step < steps; step++) {
        for (int c = 0; c < CHAINS; c++) {
#if defined(PROBE_gflops)
            sums[c] = sums[c] * seed + seed;
#elif defined(PROBE_global_gbs)
            sums[c] += data[((gl_WorkGroupID.x * steps + step) * CHAINS + c) * THREADS + thread];
#elif defined(PROBE_cached_gbs)
            sums[c] += data[(step % WINDOW + c) * THREADS + thread];
#else
            sums[c] += tile[(step % WINDOW + c) * THREADS + thread];
#endif
        }
    }
    for (int c = 1; c < CHAINS; c++)
        sums[0] += sums[c];
    /* Never true, but the compiler cannot know. */
    if (dot(sums[0], vec4(1)) == -seed)
        sink = 1;
#endif
}
