/* The source of the stages that a template's constraints rule out on Vulkan. */
#error this variant has no GLSL source
