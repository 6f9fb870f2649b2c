library_fixture = declare_dependency(dependencies: [core_dep, cmocka],
  link_with: static_library('library_fixture', 'fixture.c', dependencies: [core_dep, cmocka]))

# A locale of numbers alone, so that none need be installed. localedef fails over the missing categories.
comma_locale = custom_target('comma_locale', input: 'comma.locale', output: 'comma.log', capture: true,
  command: ['sh', '-c', 'localedef -c -i "$0" "$1/comma" 2>&1 || true', '@INPUT@', meson.current_build_dir()],
  build_by_default: true)

foreach name : ['api', 'bad_database', 'lookup', 'threads']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: library_fixture),
    env: {'LOCPATH': meson.current_build_dir()}, depends: comma_locale, suite: 'library', timeout: 120)
endforeach

wrapped = ['malloc', 'calloc', 'realloc', 'strdup', 'free', 'mmap64', 'munmap', 'pthread_mutex_lock']
test('memory', executable('test_memory', 'test_memory.c', dependencies: library_fixture,
    link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped)),
  suite: 'library', timeout: 120)

executable('look_up', 'look_up.c', dependencies: ktune_dep)
executable('look_up_goal', 'look_up_goal.c', dependencies: ktune_dep)
executable('prepare', 'prepare.c', dependencies: [ktune_dep, dependency('dl')])

launch_suite = executable('test_launch', 'test_launch.c', dependencies: library_fixture)
test('launch on OpenCL', launch_suite, args: 'opencl:0', suite: 'library', timeout: 120)
test('launch on the test driver', launch_suite, args: 'cuda:0', env: fake_cuda_environment,
  depends: [fake_cuda, fake_nvrtc], suite: 'library', timeout: 120)

test('an application on Vulkan', executable('test_vulkan', 'test_vulkan.c', dependencies: [library_fixture, vulkan]),
  suite: 'library', timeout: 120)

# Only the code that touches what threads share is compiled again; the rest comes from the core as it is.
if get_option('b_sanitize') == 'none' and cc.has_link_argument('-fsanitize=thread')
  shared_state = files(
    '../../base/arena.c', '../../base/array.c', '../../base/keyset.c',
    '../../planner/api/best.c', '../../base/fork_guard.c',
    '../../planner/api/handles.c', '../../planner/api/kernels.c',
    '../../planner/api/memo.c', '../../planner/api/misses.c', '../../planner/instance/instance.c',
    '../../planner/lookup/catalog.c', '../../planner/lookup/lookup.c', '../../planner/lookup/pool.c')
  test('threads under ThreadSanitizer',
    executable('test_threads_tsan', 'test_threads.c', shared_state, dependencies: library_fixture,
      c_args: '-fsanitize=thread', link_args: '-fsanitize=thread', override_options: ['optimization=0', 'debug=true']),
    env: {'TSAN_OPTIONS': 'halt_on_error=1'}, suite: 'library', timeout: 120)
elif get_option('b_sanitize') == 'none'
  test('threads under ThreadSanitizer', find_program('sh'),
    args: ['-c', 'echo the compiler cannot link -fsanitize=thread; exit 1'], suite: 'library')
endif
