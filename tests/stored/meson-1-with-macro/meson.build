project('syclink', 'cpp', meson_version: '>=1.1')

syclink = find_program('syclink', native: true, required: false)
if not syclink.found()
  error('The syclink command is not on PATH. Install the Python package, or activate its environment.')
endif
subdir('module')
