shared_module('fake_network', 'fake_network.c', dependencies: dependency('dl'), override_options: ['b_sanitize=none'],
  c_args: '-U_FILE_OFFSET_BITS')
