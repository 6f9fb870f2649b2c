builtin_files = files(
  'library/prelude.cl',
  'library/prelude.cu',
)

embed = executable('embed', 'embed.c', native: true)
library_sources += custom_target('builtin_files',
  input: builtin_files, output: 'builtin_files.c', command: [embed, '@OUTPUT@', '@INPUT@'])

library_sources += files(
  'element.c',
  'file_set.c',
  'read_launch.c',
  'read_space.c',
  'read_t1.c',
  'reader.c',
  'source.c',
  'target.c',
  'template.c',
  'version.c',
)
