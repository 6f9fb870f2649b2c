client_sources += files(
  'public_kernel.c',
)
