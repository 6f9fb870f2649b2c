/* faults.cu as GLSL. */
#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

#if MODE == 1
#error "this configuration does not compile"
#endif

layout(local_size_x_id = 0) in;
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(buffer_reference) buffer Anywhere { float item; };
layout(push_constant) uniform Arguments { int n, mode; float microseconds; };

#define FOUR(v) cos(cos(cos(cos(v))))

void twice()
{
    int i = int(gl_GlobalInvocationID.x);
    if (i >= (mode == 5 ? n / 2 : n))
        return;
    /* A driver may keep a binding's accesses inside it, but not an address's. */
    if (mode == 2)
        Anywhere(uvec2(16 * i + 16, 0)).item = 1;
    /* Some drivers end a loop after 65,535 iterations, which still take minutes. */
    float turned = x[i];
    while (mode == 3 && turned > -2 * abs(microseconds))
        turned = FOUR(FOUR(FOUR(FOUR(turned))));
    if (mode == 6 && i == n - 1)
        y[n] = 0;
    y[i] = mode == 4 ? 0 : 2 * turned;
}
