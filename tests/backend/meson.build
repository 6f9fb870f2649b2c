subdir('fake')

# The toolkit's headers are the reference for our own declarations and formulas. Without them everything
# builds, and the tests that compare with them fail.
toolkit = run_command('sh', '-c', 'printf %s "${CUDA_PATH:-/usr/local/cuda}"', check: true).stdout()
toolkit_flags = ['-isystem', toolkit / 'include']
have_toolkit = cc.compiles('''#include <cuda.h>
  #include <nvrtc.h>
  _Static_assert(CUDA_VERSION >= 13000, "too old");''', args: toolkit_flags, name: 'CUDA 13 headers')

fixture = declare_dependency(dependencies: [core_dep, cmocka],
  link_with: static_library('backend_fixture', 'fixture.c', dependencies: [core_dep, cmocka]))

backend_suite = executable('test_backend', 'test_backend.c', dependencies: fixture)
test('backend on OpenCL', backend_suite, args: 'opencl:0', timeout: 120)
test('backend on rusticl', backend_suite, args: 'opencl:0', timeout: 120,
  env: {'OCL_ICD_VENDORS': 'libRusticlOpenCL.so.1', 'RUSTICL_ENABLE': 'llvmpipe',
    'MESA_SHADER_CACHE_DIR': meson.current_build_dir() / 'mesa-cache'})
test('backend on Vulkan', backend_suite, args: 'vulkan:0', timeout: 120)
test('backend on the test driver', backend_suite, args: 'cuda:0', env: fake_cuda_environment,
  depends: [fake_cuda, fake_nvrtc])
test('backend on the test driver with NVRTC', backend_suite, args: 'cuda:0', env: fake_driver_environment,
  depends: fake_cuda, timeout: 120)
interpreting_environment = environment({'FAKE_CUDA_INTERPRET': '2'})
interpreting_environment.prepend('LD_LIBRARY_PATH', meson.current_build_dir() / 'fake')
test('backend on the test driver with the interpreter', backend_suite, args: 'cuda:0', env: interpreting_environment,
  depends: fake_cuda, timeout: 120)

hip_runtime_suite = executable('test_hip_runtime', 'test_hip_runtime.c', dependencies: fixture)
foreach major, runtime : fake_hip
  test('backend on the test HIP runtime ' + major, backend_suite, args: 'hip:0', env: fake_hip_environment[major],
    depends: runtime)
  test('hip runtime ' + major, hip_runtime_suite, env: fake_hip_environment[major], depends: runtime)
endforeach
test('backend on the test HIP runtime with hipRTC', backend_suite, args: 'hip:0',
  env: fake_hip_environment['7'] + hiprtc_environment, depends: fake_hip['7'], timeout: 120)

test('cuda driver', executable('test_cuda_driver', 'test_cuda_driver.c', dependencies: fixture),
  env: fake_cuda_environment, depends: [fake_cuda, fake_nvrtc])
assumptions = executable('test_assumptions', 'test_assumptions.c', link_with: [libktune, core], dependencies: fixture)
foreach name : ['fork', 'reset', 'capture', 'blocking']
  test('assumption ' + name, assumptions, args: ['cuda:0', meson.project_source_root() / 'tests/gpu', name],
    env: fake_cuda_environment, depends: [fake_cuda, fake_nvrtc])
endforeach
hopper_environment = environment({'FAKE_CUDA_CAPABILITY': '90'})
hopper_environment.prepend('LD_LIBRARY_PATH', meson.current_build_dir() / 'fake')
test('launch attributes', executable('test_launch_attributes', 'test_launch_attributes.c', dependencies: fixture),
  args: meson.project_source_root() / 'tests/data/swap_rows.json', env: hopper_environment, depends: fake_cuda)
test('nvrtc', executable('test_nvrtc', 'test_nvrtc.c', dependencies: fixture), timeout: 120)
test('cuda declarations', executable('test_declarations', 'test_declarations.c',
  c_args: have_toolkit ? toolkit_flags + ['-DHAVE_CUDA_HEADERS'] : [],
  include_directories: project_include, dependencies: cmocka))

have_reference = (have_toolkit and import('fs').exists(toolkit / 'include/cuda_occupancy.h')
  and add_languages('cpp', native: false, required: false))
test('occupancy', executable('test_occupancy',
  ['test_occupancy.c'] + (have_reference ? ['occupancy_reference.cpp'] : []),
  c_args: have_reference ? ['-DHAVE_OCCUPANCY_REFERENCE'] : [], cpp_args: toolkit_flags, dependencies: fixture))
