cmocka = dependency('cmocka')
vulkan = dependency('vulkan') # the real headers and loader, for the tests that stand in for an application or a driver

subdir('unit')
subdir('backend')
subdir('interpreter')
subdir('kernels')
subdir('bench')
subdir('library')
subdir('network')
subdir('tuner')
subdir('tuning')
