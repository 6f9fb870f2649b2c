client_sources += files('compiled_plan.c')
