# Compiled into the library. Every *.json here is a built-in template.
builtin_files = files(
  'library/calibration.gpu',
  'library/calibration.template',
  'library/dot.gpu',
  'library/dot.json',
  'library/dot_block_sum.gpu',
  'library/dot_final.gpu',
  'library/dot_reference.gpu',
  'library/gemm.json',
  'library/gemm_direct.gpu',
  'library/gemm_pack.gpu',
  'library/gemm_reference.gpu',
  'library/gemm_shared.gpu',
  'library/gemm_tile.gpu',
  'library/prelude.cl',
  'library/prelude.cu',
)

embed = executable('embed', 'embed.c', native: true)
library_sources += custom_target('builtin_files',
  input: builtin_files, output: 'builtin_files.c', command: [embed, '@OUTPUT@', 'builtin_files', '@INPUT@'])

library_sources += files(
  'element.c',
  'file_set.c',
  'read_launch.c',
  'read_space.c',
  'read_t1.c',
  'reader.c',
  'source.c',
  't1/arguments.c',
  't1/expression.c',
  't1/space.c',
  't1/stage.c',
  't1/translate.c',
  't1/translator.c',
  't1/tuning.c',
  'target.c',
  'template.c',
  'version.c',
)
