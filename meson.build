# For a wrap file that points at this repository. `syclink init meson` writes meson/ instead.
project('syclink', 'cpp', meson_version: '>=1.1')

helper = run_command(
  find_program('python3', native: true),
  files('tools/provide_helper.py'),
  meson.current_build_dir() / 'helper',
  check: true,
)
syclink = find_program(helper.stdout().strip(), native: true)
subdir('meson/module')
