// 3x3 box filter on an RGBA float image
__kernel __attribute__((reqd_work_group_size(TILE_W, TILE_H, 1)))
void box3(__global const float4 *src, __global float4 *dst, const int width, const int height,
          __local float4 *tile)
{
    const int lx = get_local_id(0), ly = get_local_id(1);
    const int x0 = get_group_id(0) * TILE_W, y0 = get_group_id(1) * TILE_H;
    for (int j = ly; j < TILE_H + 2; j += TILE_H)
        for (int i = lx; i < TILE_W + 2; i += TILE_W)
            tile[j * (TILE_W + 2) + i] = src[clamp(y0 + j - 1, 0, height - 1) * width + clamp(x0 + i - 1, 0, width - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    float4 s = (float4)(0.0f);
#if UNROLL
#pragma unroll
#endif
    for (int j = 0; j < 3; j++)
        for (int i = 0; i < 3; i++) s += tile[(ly + j) * (TILE_W + 2) + lx + i];
    dst[y * width + x] = s / 9.0f;
}
