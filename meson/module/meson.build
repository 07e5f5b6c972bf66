# Asks the syclink command for flags. This file holds no flags of its own, so a project's copy keeps
# working when Syclink is upgraded.
cpp = meson.get_compiler('cpp')
driver = cpp.cmd_array()[-1]

question = [
  'configure', '1', '--meson',
  '--driver=' + driver,
  '--compiler=' + get_option('compiler'),
  '--shared-linking=' + get_option('shared_linking'),
]
question += get_option('device_targets') == '' ? [] : ['--device-targets=' + get_option('device_targets')]
foreach word : cpp.cmd_array()
  question += '--command=' + word
endforeach
question += get_option('strict') ? ['--strict'] : []
question += get_option('device_interface') ? [] : ['--no-device-interface']
question += get_option('hidden_exports') ? [] : ['--no-hidden-exports']
question += get_option('stale_guard') ? [] : ['--no-stale-guard']
foreach text : get_option('target_options')
  question += '--backend-options=' + text
endforeach
foreach finding : get_option('allow')
  question += '--allow=' + finding
endforeach

# Meson passes these flags only to compiles, but device code is compiled during the device link.
build_type = get_option('optimization') == 'plain' ? [] : ['-O' + get_option('optimization')]
build_type += get_option('debug') ? ['-g'] : []
foreach flag : build_type
  question += '--driver-flag=' + flag
endforeach

sycl_profiles = {}
foreach profile : ['='] + get_option('profiles')
  name = profile.split('=')[0].strip()
  reply = run_command(syclink, question, '--profile=' + profile, check: false)
  if reply.returncode() != 0
    error(reply.stderr().strip())
  endif
  if reply.stderr() != ''
    message(reply.stderr().strip())
  endif
  answer = {}
  foreach line : reply.stdout().strip().split('\n')
    key = line.split(' ')[0]
    answer += {key: answer.get(key, []) + ('\n' + line).replace('\n' + key + ' ', '')}
  endforeach

  # The flags hold a digest of each of these files. Naming a file in a command makes Meson
  # configure again when the file changes.
  foreach file : answer.get('link-input', [])
    run_command('true', file, check: true)
  endforeach

  # Meson adds a run path for a found library, and removes it on installation only if it is in the
  # build tree. So the runtime is found through a symbolic link in the build tree.
  runtime = meson.current_build_dir() / 'runtime' + name
  run_command('ln', '-sfn', answer['runtime-folder'], runtime, check: true)

  compiles_sycl = cpp.get_id() == 'intel-llvm' or answer['driver-is-sycl'] == ['yes']
  declared = declare_dependency(
    compile_args: compiles_sycl ? answer['compile-flag'] : [],
    link_args: answer['link-flag'],
    dependencies: cpp.find_library('sycl', dirs: runtime),
    variables: {
      'device_targets': ','.join(answer['target']),
      'runtime_libraries': '-l' + ' -l'.join(answer['runtime-library']),
    },
  )
  meson.override_dependency(name == '' ? 'syclink' : 'syclink-' + name, declared)
  if name == ''
    meson.override_dependency('syclink_runtime', declare_dependency(
      compile_args: answer['runtime-flag'],
      dependencies: cpp.find_library('sycl', dirs: runtime),
    ))
  endif
  sycl_profiles += {name: {
    'dependency': declared,
    'compile': generator(
      syclink,
      # Meson plans a compile of the second output, which is empty. Syclink reads the project's
      # arguments from that plan.
      arguments: [
        'compile', '--compiler=' + answer['compiler'][0], '--driver=' + driver,
        '--meson-stub=@OUTPUT1@', '--', cpp.cmd_array(), answer['compile-macro'],
        '-fPIC', '-I@CURRENT_SOURCE_DIR@', '@EXTRA_ARGS@',
        '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT0@',
      ],
      output: ['@PLAINNAME@.o', '@PLAINNAME@.syclink-stub.cpp'],
      depfile: '@PLAINNAME@.o.d',
    ),
    'prelink': [syclink, 'prelink', answer['prelink-option'], '@INPUT0@', '-o', '@OUTPUT@', '--'],
  }}
endforeach

# This checks the planned compiles, and removes this machine's paths from pkg-config files.
meson.add_postconf_script(syclink, 'configure', '1', '--mend-pkgconfig')

syclink_dep = sycl_profiles['']['dependency']
sycl_compile = sycl_profiles['']['compile']
sycl_prelink = sycl_profiles['']['prelink']
