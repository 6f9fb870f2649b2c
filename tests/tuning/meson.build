# The public functions come from the shared libraries. The core is linked only for its backends.
tuning_suite = executable('test_tuning', 'fixture.c', 'test_api.c', 'test_data.c', 'test_host.c',
  'test_indirect.c',
  link_with: [libktune_tune, libktune, core], include_directories: project_include, dependencies: [libraries, cmocka])
faults_folder = meson.project_source_root() / 'tests' / 'gpu'

test('tuning on OpenCL', tuning_suite, args: ['opencl:0', faults_folder], suite: 'tuning', timeout: 400)
test('tuning on Vulkan', tuning_suite, args: ['vulkan:0', faults_folder], suite: 'tuning', timeout: 400)
test('tuning on the test driver', tuning_suite, args: ['cuda:0', faults_folder], env: fake_cuda_environment,
  depends: [fake_cuda, fake_nvrtc], suite: 'tuning', timeout: 200)
test('tuning on the test HIP runtime', tuning_suite, args: ['hip:0', faults_folder], env: fake_hip_environment['7'],
  depends: fake_hip['7'], suite: 'tuning', timeout: 200)
