client_sources += files(
  'arguments.c',
  'body.c',
  'draft.c',
  'init.c',
  'launch.c',
  'macros.c',
  'undeclared.c',
  'write.c',
)
