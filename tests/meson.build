cmocka = dependency('cmocka')

subdir('unit')
subdir('backend')
subdir('kernels')
subdir('bench')
subdir('library')
subdir('network')
subdir('tuner')
