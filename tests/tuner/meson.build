foreach name : ['hosts', 'noise', 'store', 'thread_spread', 'timing']
  test(name,
    executable('test_' + name, 'test_' + name + '.c', link_with: unit_fixture, dependencies: [tuner_dep, cmocka]),
    suite: 'tuner', timeout: 120)
endforeach
