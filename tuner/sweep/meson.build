tuner_sources += files(
  'budget.c',
  'final_round.c',
  'finalists.c',
  'host_reference.c',
  'results.c',
  'series.c',
  'survey.c',
  'sweep.c',
  'sweep_store.c',
  'tuner.c',
)
