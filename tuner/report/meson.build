client_sources += files(
  'causes.c',
  'config_table.c',
  'metric_columns.c',
  'page.c',
  'report.c',
  'stored_device.c',
  'study.c',
)

# The report's page. Its scripts run in this order.
client_sources += custom_target('page_files', output: 'page_files.c',
  command: [embed, '@OUTPUT@', 'page_files', '@INPUT@'],
  input: files(
    'page/page.html',
    'page/page.css',
    'page/dom.js',
    'page/format.js',
    'page/study.js',
    'page/chart.js',
    'page/table.js',
    'page/winner.js',
    'page/pareto.js',
    'page/search.js',
    'page/effects.js',
    'page/heatmap.js',
    'page/roofline.js',
    'page/winners.js',
    'page/failures.js',
    'page/trials.js',
    'page/main.js',
  ))
