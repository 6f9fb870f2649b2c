client_sources += files('precompile.c')
