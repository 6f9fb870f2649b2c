/* The layout of the public structs on 64-bit systems, and the enums' values. Built programs depend on them,
 * so a line here is never changed. It is compiled alone, as C99 and as C++11. */
#include <ktune.h>

#define PIN(name, condition) typedef char name##_check[sizeof(void *) != 8 || (condition) ? 1 : -1]
#define AT(type, member, offset) PIN(type##_##member##_moved, offsetof(type, member) == (offset))

PIN(ktune_stage_resized, sizeof(ktune_stage) == 40);
AT(ktune_stage, grid, 0);
AT(ktune_stage, block, 12);
AT(ktune_stage, dynamic_shared_bytes, 24);
AT(ktune_stage, index, 28);
AT(ktune_stage, cluster, 32);
AT(ktune_stage, cooperative, 38);

PIN(ktune_plan_resized, sizeof(ktune_plan) == 752);
AT(ktune_plan, kernel, 0);
AT(ktune_plan, origin, 8);
AT(ktune_plan, partial, 12);
AT(ktune_plan, workspace_bytes, 16);
AT(ktune_plan, time_ms, 24);
AT(ktune_plan, attempt, 32);
AT(ktune_plan, size_count, 36);
AT(ktune_plan, stage_count, 40);
AT(ktune_plan, sizes, 48);
AT(ktune_plan, stages, 176);
AT(ktune_plan, configuration, 496);

PIN(ktune_file_resized, sizeof(ktune_file) == 16);
AT(ktune_file, name, 0);
AT(ktune_file, text, 8);

PIN(ktune_argument_resized, sizeof(ktune_argument) == 64);
AT(ktune_argument, name, 0);
AT(ktune_argument, kind, 8);
AT(ktune_argument, index, 12);
AT(ktune_argument, offset, 16);
AT(ktune_argument, bytes, 24);
AT(ktune_argument, value, 32);
AT(ktune_argument, symbol, 40);

AT(ktune_pointer, holder, 0);
AT(ktune_pointer, target, 8);
AT(ktune_pointer, at, 16);
AT(ktune_pointer, offset, 24);

AT(ktune_texture, buffer, 0);
AT(ktune_texture, extents, 8);
AT(ktune_texture, pitch_bytes, 32);
AT(ktune_texture, memory, 40);
AT(ktune_texture, channel_kind, 44);
AT(ktune_texture, channel_bytes, 48);
AT(ktune_texture, channel_count, 52);
AT(ktune_texture, address_modes, 56);
AT(ktune_texture, linear_filter, 68);
AT(ktune_texture, normalized_coordinates, 72);
AT(ktune_texture, normalized_read, 76);

AT(ktune_tensor_map, buffer, 0);
AT(ktune_tensor_map, offset, 8);
AT(ktune_tensor_map, scalar_type, 16);
AT(ktune_tensor_map, element_bytes, 24);
AT(ktune_tensor_map, rank, 28);
AT(ktune_tensor_map, extents, 32);
AT(ktune_tensor_map, stride_bytes, 72);
AT(ktune_tensor_map, box, 112);
AT(ktune_tensor_map, element_strides, 132);
AT(ktune_tensor_map, swizzle_bytes, 152);
AT(ktune_tensor_map, l2_promotion_bytes, 156);
AT(ktune_tensor_map, fills_with_nan, 160);

AT(ktune_options, struct_size, 0);
AT(ktune_options, database, 8);
AT(ktune_options, cache, 16);
AT(ktune_options, miss_log, 24);
AT(ktune_options, log, 32);
AT(ktune_options, log_context, 40);

AT(ktune_view, struct_size, 0);
AT(ktune_view, where, 8);
AT(ktune_view, tag, 16);
AT(ktune_view, cold_cache, 24);
AT(ktune_view, worst_origin, 28);

AT(ktune_source, text, 0);
AT(ktune_source, macros, 8);
AT(ktune_source, entry, 16);
AT(ktune_source, options, 24);
AT(ktune_source, option_count, 32);
AT(ktune_source, max_registers, 40);
AT(ktune_source, arguments, 48);
AT(ktune_source, argument_count, 56);
AT(ktune_source, cleared, 64);
AT(ktune_source, cleared_count, 72);
AT(ktune_source, symbols, 80);
AT(ktune_source, symbol_count, 88);

PIN(ktune_status_renumbered,
    KTUNE_OK == 0 && KTUNE_INVALID_ARGUMENT == 1 && KTUNE_INVALID_INPUT == 2 && KTUNE_NOT_FOUND == 3 &&
        KTUNE_NO_MEMORY == 4 && KTUNE_NO_DEVICE == 5 && KTUNE_NO_CONFIGURATION == 6 && KTUNE_NOT_READY == 7 &&
        KTUNE_COMPILE_FAILED == 8 && KTUNE_OUT_OF_RESOURCES == 9 && KTUNE_KERNEL_FAULT == 10 &&
        KTUNE_DEVICE_FAILED == 11 && KTUNE_DATABASE_FAILED == 12 && KTUNE_IO_FAILED == 13 &&
        KTUNE_UNDECIDED == 14 && KTUNE_INTERRUPTED == 15 && KTUNE_NOT_TUNED == 16);
PIN(ktune_origin_renumbered, KTUNE_ORIGIN_EXACT == 1 && KTUNE_ORIGIN_NEAREST == 2 &&
                                 KTUNE_ORIGIN_STALE == 3 && KTUNE_ORIGIN_SIMILAR == 4 &&
                                 KTUNE_ORIGIN_MODEL == 5);
PIN(ktune_log_level_renumbered, KTUNE_LOG_WARNING == 1 && KTUNE_LOG_INFO == 2);
PIN(ktune_argument_kind_renumbered, KTUNE_ARGUMENT_CALLER == 1 && KTUNE_ARGUMENT_WORKSPACE == 2 &&
                                        KTUNE_ARGUMENT_CONSTANT == 3 && KTUNE_ARGUMENT_LOCAL == 4);

PIN(ktune_size_description_resized, sizeof(ktune_size_description) == 64);
AT(ktune_size_description, name, 0);
AT(ktune_size_description, min, 8);
AT(ktune_size_description, max, 16);
AT(ktune_size_description, is_key, 24);

PIN(ktune_argument_description_resized, sizeof(ktune_argument_description) == 72);
AT(ktune_argument_description, name, 0);
AT(ktune_argument_description, scalar_type, 8);
AT(ktune_argument_description, lanes, 16);
AT(ktune_argument_description, element_bytes, 20);
AT(ktune_argument_description, is_buffer, 24);
AT(ktune_argument_description, is_read, 28);
AT(ktune_argument_description, is_written, 32);
AT(ktune_argument_description, has_fill, 36);

AT(ktune_description, name, 0);
AT(ktune_description, device, 8);
AT(ktune_description, database, 16);
AT(ktune_description, sizes, 24);
AT(ktune_description, size_count, 32);
AT(ktune_description, arguments, 40);
AT(ktune_description, argument_count, 48);
AT(ktune_description, properties, 56);
AT(ktune_description, property_count, 64);

PIN(ktune_shape_resized, sizeof(ktune_shape) == 136);
AT(ktune_shape, rank, 0);
AT(ktune_shape, extents, 8);
AT(ktune_shape, strides, 72);

PIN(ktune_array_resized, sizeof(ktune_array) == 40);
AT(ktune_array, data, 0);
AT(ktune_array, offset, 8);
AT(ktune_array, on_host, 16);
