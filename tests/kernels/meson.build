kernel_test_flags = [
  '-DPORTABLE_TEMPLATE="@0@"'.format(meson.current_source_dir() / 'portable.json'),
  '-DRACE_TEMPLATE="@0@"'.format(meson.current_source_dir() / 'race.json'),
]
kernel_harness = static_library('kernel_harness', 'harness.c', 'host_reference.c', 'samples.c',
  c_args: kernel_test_flags, dependencies: [core_dep, cmocka])

foreach name : ['cpu', 'interpreted', 'nvrtc', 'oclgrind', 'templates']
  test('kernels_' + name,
    executable('test_' + name, 'test_' + name + '.c',
      c_args: kernel_test_flags, link_with: kernel_harness, dependencies: [core_dep, cmocka]),
    workdir: meson.current_build_dir(), suite: 'kernels', timeout: 300)
endforeach
