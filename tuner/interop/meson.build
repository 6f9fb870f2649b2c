client_sources += files(
  'export/cache.c',
  'export/csv.c',
  'export/header.c',
  'export/header_entries.c',
  'export/pairs.c',
  'export/scope.c',
  'export/study.c',
  'export/t4.c',
  'import.c',
  'miss_log.c',
)
