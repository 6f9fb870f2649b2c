typedef struct {
    char tag;
    float3 position;
    double mass;
    int cells[2];
} Particle;

typedef struct Step Step;
struct Step {
    char shift;
    float2 push;
    int count;
};

__kernel void advance(__global Particle *particles, __global const float3 *in, __global half *energy,
                      __local float *staged, Step step)
{
    size_t i = get_global_id(0);
    if (i >= step.count)
        return;
    staged[get_local_id(0)] = step.push.y;
    particles[i].position += in[i] * staged[get_local_id(0)];
    particles[i].cells[1] += step.shift;
    vstore_half((float)particles[i].mass, i, energy);
}
