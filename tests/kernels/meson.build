kernel_test_flags = [
  '-DCONVERSIONS_TEMPLATE="@0@"'.format(meson.current_source_dir() / 'conversions.json'),
  '-DPORTABLE_TEMPLATE="@0@"'.format(meson.current_source_dir() / 'portable.json'),
  '-DRACE_TEMPLATE="@0@"'.format(meson.current_source_dir() / 'race.json'),
]
kernel_harness = static_library('kernel_harness', 'harness.c', 'host_reference.c', 'interpreted.c',
  'samples.c', c_args: kernel_test_flags, dependencies: [core_dep, cmocka])

foreach name : ['cpu', 'interpreted', 'nvrtc', 'oclgrind', 'templates']
  test('kernels_' + name,
    executable('test_' + name, 'test_' + name + '.c',
      c_args: kernel_test_flags, link_with: kernel_harness, dependencies: [core_dep, cmocka]),
    workdir: meson.current_build_dir(), suite: 'kernels', timeout: 300)
endforeach

test('kernels_hiprtc',
  executable('test_hiprtc', 'test_hiprtc.c', c_args: kernel_test_flags, link_with: kernel_harness,
    dependencies: [core_dep, cmocka]),
  env: hiprtc_environment, suite: 'kernels', timeout: 300)

if have_reference
  test('kernels_storage',
    executable('test_storage', 'test_storage.c', 'conversion_reference.cpp', c_args: kernel_test_flags,
      cpp_args: toolkit_flags, link_with: kernel_harness, dependencies: [core_dep, cmocka]),
    suite: 'kernels', timeout: 300)
else
  test('kernels_storage', find_program('sh'), suite: 'kernels',
    args: ['-c', 'echo "this test needs a C++ compiler and CUDA 13 headers, which ./dev test installs"; exit 1'])
endif
