cmocka = dependency('cmocka')

subdir('unit')
