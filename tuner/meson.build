tuner_sources += upkeep_sources
subdir('calibrate')
subdir('init')
subdir('interop')
subdir('measure')
subdir('queue')
subdir('report')
subdir('search')
subdir('sweep')
