tuner_sources += files(
  'buffers.c',
  'evaluator.c',
  'host_data.c',
  'in_process_executor.c',
  'probe.c',
  'process.c',
  'protocol.c',
  'recorded_results.c',
  'replay_executor.c',
  'runner.c',
  'runner_pool.c',
  'timing.c',
  'worker_executor.c',
  'worker_path.c',
  'worker_setup.c',
)
worker_sources = files('supervisor.c', 'worker_main.c')

configure_file(output: 'worker_folders.h', configuration: {
  'WORKER_INSTALLED_FOLDER': '"@0@"'.format(get_option('prefix') / get_option('libdir')),
  'WORKER_FOLDER_FROM_PROGRAMS': '"@0@"'.format(library_folder_from_programs)})
