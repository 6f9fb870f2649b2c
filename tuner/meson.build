# What libktune-tune holds.
tuner_sources = upkeep_sources
subdir('measure')
subdir('search')
subdir('sweep')
subdir('api')

# What only the command needs.
client_sources = []
subdir('client')
subdir('calibrate')
subdir('check')
subdir('init')
subdir('interop')
subdir('plan')
subdir('precompile')
subdir('queue')
subdir('report')
