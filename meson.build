# For a wrap file that points at this repository. `syclink init meson` writes meson/ instead.
project('syclink', 'cpp', meson_version: '>=1.1')

lines = run_command(
  find_program('python3', native: true),
  '-B',
  files('tools/provide_helper.py'),
  meson.current_build_dir() / 'helper',
  check: true,
).stdout().strip().split('\n')
syclink = find_program(lines[0], native: true)
# Meson configures again when a file that was named in a command changes.
run_command('true', lines, check: true)
subdir('meson/module')
