# Libraries for LD_PRELOAD. They name the 64-bit form of a call themselves, so the headers must rename none.
foreach name : ['fake_network', 'shifted_clock', 'small_disk']
  shared_module(name, name + '.c', dependencies: dependency('dl'), override_options: ['b_sanitize=none'],
    c_args: '-U_FILE_OFFSET_BITS')
endforeach
