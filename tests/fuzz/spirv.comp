// A seed with each kind of parameter, constant and branch that a module's reflection knows.
#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int SHARE = 2;
layout(constant_id = 2) const float SCALE = 0.5;
layout(constant_id = 3) const bool ADDS = true;
struct Body { vec3 at; int kind; mat2 turn; };
layout(buffer_reference) buffer Reals { float items[]; };
layout(binding = 0) buffer Bodies { Body bodies[]; };
layout(binding = 0) buffer Words { uint count; uint words[]; };
layout(binding = 1) buffer Rows { float row[4]; } rows[2];
layout(set = 1, binding = 0) uniform Shape { ivec2 size; float weights[2]; } shape;
layout(push_constant) uniform Arguments { Reals y; uint64_t x; uint n; };
shared float staged[gl_WorkGroupSize.x * SHARE];

void place(out ivec2 at) { at = ivec2(gl_GlobalInvocationID.xy); }

void main()
{
    ivec2 at;
    place(at);
    if (any(greaterThanEqual(at, shape.size)) || at.x > bodies.length())
        return;
    for (int k = 0; k < SHARE; k++) {
        switch (bodies[at.x].kind) {
        case 1: continue;
        default: staged[k] = SCALE * Reals(x).items[min(k, n)];
        }
    }
    if (ADDS)
        atomicAdd(count, 1);
    y.items[at.y * n + at.x] = staged[0] + rows[1].row[2];
}
