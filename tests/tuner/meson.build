foreach name : ['energy', 'hosts', 'noise', 'store', 'timing']
  test(name,
    executable('test_' + name, 'test_' + name + '.c', link_with: unit_fixture, dependencies: [tuner_dep, cmocka]),
    suite: 'tuner', timeout: 120)
endforeach

test('thread_spread',
  executable('test_thread_spread', 'test_thread_spread.c', thread_spread_source, link_with: unit_fixture,
    dependencies: [tuner_dep, cmocka]),
  suite: 'tuner')
