fake_cuda = shared_library('cuda',
  'contract.c', 'data_kernels.c', 'device.c', 'faults.c', 'indirect_kernels.c', 'interpreted.c', 'kernels.c',
  'launch.c', 'memory.c', 'module.c', 'stream.c', 'tensor_map.c', 'texture.c',
  soversion: '1', gnu_symbol_visibility: 'hidden', include_directories: project_include,
  link_with: core, dependencies: [dependency('threads'), cc.find_library('m')])
fake_nvrtc = shared_library('fake_nvrtc', 'nvrtc.c',
  gnu_symbol_visibility: 'hidden', include_directories: project_include)
fake_nvml = shared_library('nvidia-ml', 'nvml.c', soversion: '1', gnu_symbol_visibility: 'hidden')
fake_opencl = shared_module('fake_opencl', 'opencl_layer.c', gnu_symbol_visibility: 'hidden')
shared_module('fake_vulkan', 'vulkan_driver.c', gnu_symbol_visibility: 'hidden',
  dependencies: [vulkan.partial_dependency(compile_args: true), dependency('dl')])

# The driver with whichever NVRTC is installed, and the driver with the test-only one.
fake_driver_environment = environment()
fake_driver_environment.prepend('LD_LIBRARY_PATH', meson.current_build_dir())
fake_cuda_environment = environment({'KTUNE_NVRTC': fake_nvrtc.full_path(), 'KTUNE_NVCC': 'absent'})
fake_cuda_environment.prepend('LD_LIBRARY_PATH', meson.current_build_dir())

# The HIP runtime of two versions. Each holds its own copy of the driver and the NVRTC above.
fake_hip = {}
fake_hip_environment = {}
foreach major : ['5', '7']
  built = shared_module('fake_hip' + major, 'hip_runtime.c', 'hiprtc.c', c_args: '-DROCM_MAJOR=' + major,
    objects: [fake_cuda.extract_all_objects(recursive: false), fake_nvrtc.extract_all_objects(recursive: false)],
    link_args: '-Wl,-Bsymbolic', gnu_symbol_visibility: 'hidden', include_directories: project_include,
    link_with: core, dependencies: [dependency('threads'), cc.find_library('m')])
  fake_hip += {major: built}
  fake_hip_environment += {major: {'KTUNE_HIP': built.full_path(), 'KTUNE_HIPRTC': built.full_path()}}
endforeach
# Where ./dev installs the real one.
hiprtc_environment = {'KTUNE_HIPRTC': meson.project_source_root() / '.hip/rocm6/lib/libhiprtc.so.6'}
