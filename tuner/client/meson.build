client_sources += files(
  'goal_check.c',
  'public_kernel.c',
)
