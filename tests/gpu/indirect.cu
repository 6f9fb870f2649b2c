/* Kernels that reach their buffers through pointers and textures. Each has the template of its name. The
 * test-only libcuda imitates them in tests/backend/fake/indirect_kernels.c. */

extern "C" __global__ void batched(float *const *ys, const float *const *xs, const float *bias, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        ys[blockIdx.y][i] = xs[blockIdx.y][i] + (bias ? bias[i] : 0.0f);
}

struct Row {
    const float *data;
    float weight;
};

struct Job {
    float *y;
    const Row *rows;
    cudaTextureObject_t shifts;
    int n;
    float scale;
};

extern "C" __global__ void weighted(Job job)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Row row = job.rows[blockIdx.y];
    if (i < job.n)
        job.y[blockIdx.y * job.n + i] = job.scale * row.weight * row.data[i] + tex1Dfetch<float>(job.shifts, i);
}

struct Node {
    const Node *next;
    float value, sum;
};

extern "C" __global__ void linked(Node *nodes, const float *end, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        nodes[i].sum += nodes[i].next ? nodes[i].next->value : *end;
}

/* The height is the grid's. `volume` has two slices of half that height. */
extern "C" __global__ void sampled(float4 *y, cudaTextureObject_t pairs, cudaTextureObject_t pitched,
                                   cudaTextureObject_t image, cudaTextureObject_t volume, int width)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y, i = row * width + column;
    if (column >= width)
        return;
    y[i].x = tex1Dfetch<float2>(pairs, i / 2).y;
    y[i].y = tex2D<float>(pitched, column + 1.5f, row + 0.5f);
    y[i].z = tex2D<float>(image, (column + 1.0f) / width, (row + 0.5f) / gridDim.y);
    y[i].w = tex3D<float>(volume, column + 0.5f, row / 2 + 0.5f, row % 2 * 5 + 0.5f);
}
